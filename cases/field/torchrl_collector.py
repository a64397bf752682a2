# /// script
# dependencies = ["torch>=2.8", "torchrl>=0.15"]
#
# [tool.crosswire]
# summary = "TorchRL's collector waits for a policy on cuda:1"
# links = ["https://github.com/pytorch/rl/blob/main/torchrl/collectors/_single.py"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# package = "torchrl"
# versions = ">=0.15"
# signature.message = "may still be writing"
# signature.finding = "stream-race"
# ///
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PendulumEnv


def slow_policy(angle):
    with torch.cuda.device(1):
        torch.cuda._sleep(100_000_000)
    return torch.full((1,), 1.5, device=angle.device)


policy = TensorDictModule(slow_policy, ["th"], ["action"])
devices = {"policy_device": "cuda:1", "env_device": "cpu", "storing_device": "cpu"}
(batch,) = Collector(PendulumEnv(), policy, frames_per_batch=2, total_frames=2, **devices)
expected = PendulumEnv().step(batch[0].exclude("next").set("action", torch.tensor([1.5])))
assert batch[0]["next", "thdot"] == expected["next", "thdot"], "the step had a stale action"

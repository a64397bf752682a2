# /// script
# dependencies = ["torch>=2.8", "torchrl>=0.15"]
#
# [tool.crosswire]
# summary = "TorchRL's seeded check of an environment restores every generator"
# links = ["https://github.com/pytorch/rl/blob/main/torchrl/_utils.py"]
#
# [[tool.crosswire.known]]
# package = "torchrl"
# versions = ">=0.15"
# signature.message = "left cuda:1 reseeded"
# ///
import torch
from torchrl.envs import PendulumEnv, check_env_specs

torch.manual_seed(1)
before = torch.cuda.get_rng_state(1)
check_env_specs(PendulumEnv(), seed=2)
assert torch.equal(torch.cuda.get_rng_state(1), before), "the check left cuda:1 reseeded"

# /// script
# dependencies = ["torch>=2.8", "torchrl>=0.15"]
#
# [tool.crosswire]
# summary = "TorchRL's DeviceCastTransform waits for its copies from cuda:1"
# links = ["https://github.com/pytorch/rl/blob/main/torchrl/envs/transforms/_device.py"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# package = "torchrl"
# versions = ">=0.15"
# signature.message = "may still be writing"
# signature.finding = "stream-race"
# ///
import torch
from tensordict import TensorDict
from torchrl.envs import DeviceCastTransform

values = TensorDict(a=torch.full((4,), 3.0), device="cuda:1")
cast = DeviceCastTransform("cpu", orig_device="cuda:1")
torch.cuda.synchronize(0)
with torch.cuda.device(1):
    torch.cuda._sleep(200_000_000)
assert cast(values)["a"].tolist() == [3] * 4, "the host read the values before they had come"

# /// script
# dependencies = ["torch>=2.8", "tensordict>=0.16"]
#
# [tool.crosswire]
# summary = "CudaGraphModule's warm-up is ordered with its own device's stream"
# links = ["https://github.com/pytorch/tensordict/blob/main/tensordict/nn/cudagraphs.py"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# package = "tensordict"
# versions = ">=0.16"
# signature.message = "may still be writing"
# signature.finding = "stream-race"
# ///
import torch
from tensordict import TensorDict
from tensordict.nn import CudaGraphModule, TensorDictModule

module = CudaGraphModule(TensorDictModule(lambda x: x + 1, ["x"], ["y"]), device="cuda:1")
x = torch.zeros(4, device="cuda:1")
for index in 0, 1:
    torch.cuda.synchronize(index)
with torch.cuda.device(1):
    torch.cuda._sleep(200_000_000)
result = module(TensorDict(x=x.fill_(2)))["y"]
assert result.tolist() == [3] * 4, "the warm-up ran before its input was written"

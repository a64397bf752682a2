# /// script
# dependencies = ["torch>=2.8", "tensordict>=0.16"]
#
# [tool.crosswire]
# summary = "TensorDict.to waits for its copies from cuda:1"
# links = ["https://github.com/pytorch/tensordict/blob/main/tensordict/base.py"]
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

values = TensorDict(a=torch.full((4,), 3.0, device="cuda:1"))
torch.cuda.synchronize(0)
with torch.cuda.device(1):
    torch.cuda._sleep(200_000_000)
assert values.to("cpu")["a"].tolist() == [3] * 4, "the host read the values before they had come"

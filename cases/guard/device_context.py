# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A compiled function that enters torch.cuda.device allocates there"
# links = [
#   "https://github.com/pytorch/pytorch/issues/128059",
#   "https://github.com/pytorch/pytorch/pull/133385",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3,<2.5"
# signature.message = "inline in skipfiles: device.__init__"
# ///
import torch


def shift(x):
    with torch.cuda.device(x.device.index):
        return x + torch.ones(2, device="cuda")


compiled = torch.compile(shift, fullgraph=True)
result = compiled(torch.ones(2, device="cuda:1"))
assert result.device.index == 1, f"expected a result on cuda:1, got {result.device}"
assert result.tolist() == [2, 2], f"wrong values: {result.tolist()}"
current = torch.cuda.current_device()
assert current == 0, f"expected cuda:0 to be current again, got cuda:{current}"

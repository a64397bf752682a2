# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Tracing one function does not fix the device of a bare \"cuda\" in the next"
# links = ["https://github.com/pytorch/pytorch/pull/197583"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3,<2.15"
# signature.message = "expected a result on cuda:1, got cuda:0"
# signature.finding = "cache-key-collision"
# signature.layer = "FakeTensorCache"
# ///
import torch


# Two different graphs, so no guard or graph cache is involved. They share one factory call.
def twos():
    return torch.ones(3, device="cuda") * 2


def fives():
    return torch.ones(3, device="cuda") + 4


for index, function in enumerate([twos, fives]):
    with torch.cuda.device(index):
        result, expected = torch.compile(function)(), function()
    assert result.device.index == index, f"expected a result on cuda:{index}, got {result.device}"
    torch.testing.assert_close(result, expected)

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A compiled function that names a bare \"cuda\" follows the current device"
# links = ["https://github.com/pytorch/pytorch/issues/147405"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature = { message = "expected a result on cuda:1, got cuda:0", finding = "guard-missing" }
# ///
import torch


@torch.compile
def primes():
    return torch.tensor([2, 3, 5], device="cuda")


for index in 0, 1:
    with torch.cuda.device(index):
        result = primes()
    assert result.device.index == index, f"expected a result on cuda:{index}, got {result.device}"
    assert result.tolist() == [2, 3, 5]

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A compiled factory follows torch.set_default_device"
# links = [
#   "https://github.com/pytorch/pytorch/issues/151202",
#   "https://github.com/pytorch/pytorch/issues/175953",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.6,<2.12"
# signature.message = "expected a result on cuda:0, got cpu"
# ///
import torch


@torch.compile
def table():
    return torch.arange(3) * 2


for index in range(torch.cuda.device_count()):
    torch.set_default_device(f"cuda:{index}")
    result = table()
    assert result.device.index == index, f"expected a result on cuda:{index}, got {result.device}"
    assert result.tolist() == [0, 2, 4], f"wrong values: {result.tolist()}"

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A cached graph whose only input is on the CPU follows the current device"
# links = ["https://github.com/pytorch/pytorch/pull/147464"]
#
# # The fix puts the current device in the key only if the graph has no tensor input at all.
# [[tool.crosswire.known]]
# versions = ">=2.7"
# signature.message = "expected a result on cuda:1, got cuda:0"
# signature.finding = "cache-key-collision"
# signature.layer = "AOTAutogradCache"
# ///
import torch
import torch.multiprocessing


def upload(x):
    return x.to("cuda") * 2


def check(rank, index):
    torch.cuda.set_device(index)
    result = torch.compile(upload)(torch.tensor([1.0, 2.0]))
    assert result.device.index == index, f"expected a result on cuda:{index}, got {result.device}"
    assert result.tolist() == [2, 4]


# One process after the other, so that they share only the caches on disk.
for index in 0, 1:
    torch.multiprocessing.start_processes(check, args=(index,), start_method="fork")

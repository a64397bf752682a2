# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "mem_get_info describes the GPU that it was asked about"
# links = [
#   "https://github.com/pytorch/pytorch/issues/76224",
#   "https://github.com/pytorch/pytorch/pull/69640",
# ]
#
# [[tool.crosswire.faults]]
# name = "memory-info-ignores-device"
# signature.message = "bytes on cuda:1 showed as"
# ///
import torch

SIZE = 256 << 20
for index in range(1, torch.cuda.device_count()):
    torch.ones(1, device=index)
    before, _ = torch.cuda.mem_get_info(index)
    block = torch.empty(SIZE, dtype=torch.uint8, device=index)
    taken = before - torch.cuda.mem_get_info(index)[0]
    assert taken > SIZE / 2, f"with cuda:0 current, {SIZE} bytes on cuda:{index} showed as {taken}"

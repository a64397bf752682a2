# /// script
# dependencies = ["torch", "triton"]
#
# [tool.crosswire]
# summary = "Triton loads a kernel in the context of each device that launches it"
# links = ["https://github.com/TissueImageAnalytics/tiatoolbox/issues/889"]
# needs = ["triton"]
#
# [[tool.crosswire.faults]]
# name = "module-shared-between-devices"
# signature = { message = "invalid resource handle", finding = "foreign-launch" }
# ///
import torch
import triton
import triton.language as tl


@triton.jit
def increment(pointer):
    tl.store(pointer, tl.load(pointer) + 1)


for index in 0, 1, 0:
    with torch.cuda.device(index):
        x = torch.zeros(1, device="cuda")
        increment[(1,)](x)
    assert x.item() == 1, f"expected 1 on cuda:{index}, got {x.item()}"

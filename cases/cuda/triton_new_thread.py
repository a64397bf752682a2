# /// script
# dependencies = ["torch>=2.5", "triton"]
#
# [tool.crosswire]
# summary = "A warm Triton kernel launches from a thread that has no CUDA context"
# links = ["https://github.com/triton-lang/triton/issues/3729"]
# needs = ["triton"]
#
# [[tool.crosswire.known]]
# versions = "<2.6"
# signature = { message = "invalid device context" }
#
# [[tool.crosswire.faults]]
# name = "launcher-assumes-context"
# signature = { message = "invalid device context" }
# ///
from concurrent.futures import ThreadPoolExecutor

import torch
import triton
import triton.language as tl


@triton.jit
def mark(pointer, value):
    tl.store(pointer, value)


x = torch.zeros(1, device="cuda:0")
mark[(1,)](x, 2.0)
# Device 0 counts as current in a new thread, so nothing there makes its context current.
ThreadPoolExecutor(1).submit(lambda: mark[(1,)](x, 5.0)).result()
assert x.item() == 5, f"expected 5 from the second launch, got {x.item()}"

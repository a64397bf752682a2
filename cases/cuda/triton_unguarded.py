# /// script
# dependencies = ["torch", "triton"]
#
# [tool.crosswire]
# summary = "An unguarded Triton launch runs on the current device (which Triton intends)"
# links = ["https://github.com/triton-lang/triton/issues/2441"]
# needs = ["triton"]
#
# [[tool.crosswire.known]]
# intended = "Triton launches on the current device, and the caller must set it"
# signature = { message = "on cuda:0 with memory of cuda:1", finding = "foreign-launch" }
# ///
import unittest

import torch
import triton
import triton.language as tl


@triton.jit
def increment(pointer):
    tl.store(pointer, tl.load(pointer) + 1)


if not torch.cuda.can_device_access_peer(0, 1):
    raise unittest.SkipTest("needs peer access, without which Triton refuses the pointer")
# The copy turns peer access on, and the result is then right. Only the launch check can tell.
x = torch.zeros(1, device="cuda:0").to("cuda:1")
torch.cuda.synchronize(1)
increment[(1,)](x)
torch.cuda.synchronize(0)
assert x.item() == 1, f"expected 1, got {x.item()}"

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A failing torch.Event call leaves the current device as it was"
# links = [
#   "https://github.com/pytorch/pytorch/pull/188167",
#   "https://github.com/pytorch/pytorch/issues/188169",
# ]
# real_cuda = "PyTorch's own implementation of events"
#
# [[tool.crosswire.known]]
# versions = ">=2.11"
# signature.message = "expected cuda:0 to be current still"
# ///
import contextlib
import unittest

import torch

if not hasattr(torch, "Event"):
    raise unittest.SkipTest("needs torch.Event")
start, end = torch.Event("cuda", enable_timing=True), torch.Event("cuda", enable_timing=True)
for event, index in (start, 1), (end, 0):
    event.record(torch.Stream(torch.device("cuda", index)))
    event.synchronize()

torch.cuda.set_device(0)
with contextlib.suppress(RuntimeError):  # Events of two devices have no common clock.
    start.elapsed_time(end)
current = torch.cuda.current_device()
assert current == 0, f"expected cuda:0 to be current still, got cuda:{current}"

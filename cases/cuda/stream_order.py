# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "An event orders a stream of another device, and is recorded on its own alone"
# links = ["https://github.com/pytorch/pytorch/issues/150217"]
#
# [[tool.crosswire.faults]]
# name = "wait-ignores-other-devices"
# signature = { message = "did not wait" }
# ///
import torch

first, second = torch.cuda.Stream(0), torch.cuda.Stream(1)
torch.zeros(1, device="cuda:1")
# Long enough that the second stream is sure to finish first, unless it waits.
with torch.cuda.stream(first):
    torch.cuda._sleep(2_000_000_000)
    slept = first.record_event()
second.wait_event(slept)
second.record_event().synchronize()
assert slept.query(), "the stream of cuda:1 did not wait for the event of cuda:0"

try:
    slept.record(second)
except RuntimeError:
    pass
else:
    raise AssertionError("an event of cuda:0 was recorded on a stream of cuda:1")

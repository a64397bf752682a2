# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "The host reads the result of a non-blocking copy"
# links = ["https://github.com/pytorch/pytorch/issues/127612"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "the host must wait for a non-blocking copy"
# signature.message = "the host reads what the default stream"
# signature.finding = "stream-race"
# ///
import torch

x = torch.full((1024,), 3.0, device="cuda:1")
with torch.cuda.device(1):
    torch.cuda._sleep(100_000_000)
on_host = x.to("cpu", non_blocking=True)
assert on_host.sum() == 3 * 1024, "the host read before the copy ended"

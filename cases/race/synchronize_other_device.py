# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "synchronize() covers a copy from a device that is not current"
# links = ["https://github.com/meta-pytorch/gpt-fast/pull/113"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "with no argument it waits for the current device alone"
# signature.message = "the host reads what the default stream of cuda:1"
# signature.finding = "stream-race"
# ///
import torch

x = torch.ones(1024, device="cuda:1")
torch.cuda.synchronize()
with torch.cuda.device(1):
    torch.cuda._sleep(100_000_000)
on_host = x.to("cpu", non_blocking=True)
torch.cuda.synchronize()
assert on_host.sum() == 1024, "the wait was for cuda:0"

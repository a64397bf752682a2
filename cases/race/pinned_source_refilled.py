# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A pinned buffer is refilled after a non-blocking copy of it"
# links = ["https://github.com/pytorch/pytorch/issues/126946"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "the source must stay as it is until the copy ends"
# signature.message = "the host overwrites pinned memory"
# signature.finding = "stream-race"
# ///
import torch

staging, batch = torch.ones(1024).pin_memory(), torch.empty(1024, device="cuda")
torch.cuda._sleep(100_000_000)
batch.copy_(staging, non_blocking=True)
staging.fill_(2)
assert batch.max().item() == 1, "the copy took the next batch's values"

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Token ids become a list straight after a non-blocking copy"
# links = ["https://github.com/sgl-project/sglang/pull/16493"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "the host must wait for a non-blocking copy"
# signature.message = "the host reads what the default stream"
# signature.finding = "stream-race"
# ///
import torch

tokens = torch.arange(1, 5, device="cuda")
torch.cuda._sleep(100_000_000)
assert tokens.to("cpu", non_blocking=True).tolist() == [1, 2, 3, 4], "the list is stale"

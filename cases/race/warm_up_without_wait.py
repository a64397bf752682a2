# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A graph's warm-up starts on a new stream, with no wait for its inputs"
# links = ["https://github.com/pytorch/pytorch/issues/89546"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "a new stream is not ordered after the default one"
# signature.message = "reads what the default stream"
# signature.finding = "stream-race"
# ///
import torch

warm_up, static_input = torch.cuda.Stream(), torch.zeros(1024, device="cuda")
torch.cuda._sleep(100_000_000)
static_input.fill_(1)
with torch.cuda.stream(warm_up):
    assert static_input.min().item() == 1, "the input was not ready"

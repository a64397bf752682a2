# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Delayed work runs on the stream that was current when it was planned"
# links = ["https://github.com/NVIDIA/TransformerEngine/pull/3089"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "the stream must be looked up when the work is launched"
# signature.message = "reads what the default stream"
# signature.finding = "stream-race"
# ///
import torch

gradient, delayed = torch.zeros(1024, device="cuda"), torch.cuda.Stream()


def plan():
    stream = torch.cuda.current_stream()

    def compute():
        with torch.cuda.stream(stream):
            torch.cuda._sleep(100_000_000)
            gradient.add_(1)

    return compute


compute_later = plan()
delayed.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(delayed):
    compute_later()
    assert gradient.min().item() == 1, "the gradient was read before it was computed"

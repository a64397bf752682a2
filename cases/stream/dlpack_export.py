# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "DLPack export orders the tensor's own stream, or refuses another current device"
# links = ["https://github.com/pytorch/pytorch/pull/150217"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3,<2.9"
# signature.message = "exported in order with cuda:0's stream"
# ///
import torch

producer, consumer = torch.cuda.Stream(1), torch.cuda.default_stream(1)
with torch.cuda.stream(producer):
    x = torch.ones(4, device="cuda:1")
    torch.cuda._sleep(2_000_000_000)  # As if the tensor took a second or so to compute.
    with torch.cuda.device(0):
        try:
            x.__dlpack__(stream=1)  # The consumer's default stream.
        except BufferError:
            pass
        else:
            is_waiting = not consumer.query()
            assert is_waiting, "a tensor of cuda:1 was exported in order with cuda:0's stream"

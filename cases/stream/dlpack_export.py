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

x = torch.ones(4, device="cuda:1")
try:
    x.__dlpack__(stream=1)  # The consumer's default stream.
except BufferError:
    pass
else:
    raise AssertionError("a tensor of cuda:1 was exported in order with cuda:0's stream")

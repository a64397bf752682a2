# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A generator of one GPU is refused for a tensor on another"
# links = [
#   "https://github.com/pytorch/pytorch/issues/62451",
#   "https://github.com/pytorch/pytorch/pull/59352",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# intended = "only a generator's device type is checked"
# signature.message = "a generator of cuda:1 was accepted for cuda:0"
# ///
import torch

generator = torch.Generator("cuda:1")
try:
    torch.rand(2, device="cuda:0", generator=generator)
except RuntimeError:
    pass
else:
    raise AssertionError("a generator of cuda:1 was accepted for cuda:0")

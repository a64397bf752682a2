# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A stream of cuda:1 is entered and left with no context on cuda:0"
# links = [
#   "https://github.com/pytorch/pytorch/issues/91122",
#   "https://github.com/pytorch/pytorch/pull/94864",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature.message = "gave cuda:0 a context"
# signature.finding = "stray-context"
# ///
import torch

with torch.cuda.stream(torch.cuda.Stream("cuda:1")):
    assert torch.ones(2, device="cuda").sum().item() == 2
assert not torch._C._cuda_hasPrimaryContext(0), "work on cuda:1 gave cuda:0 a context"

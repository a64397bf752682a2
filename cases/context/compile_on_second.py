# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Compiling a model on cuda:1 leaves cuda:0 with no context"
# links = [
#   "https://github.com/pytorch/pytorch/issues/124854",
#   "https://github.com/pytorch/pytorch/pull/137603",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3,<2.11"
# signature.message = "gave cuda:0 a context"
# signature.finding = "stray-context"
# ///
import torch

x = torch.ones(2, device="cuda:1")
assert torch.compile(lambda x: x + 1)(x).tolist() == [2, 2]
assert torch._C._cuda_hasPrimaryContext(1), "cuda:1 has no context"
assert not torch._C._cuda_hasPrimaryContext(0), "work on cuda:1 gave cuda:0 a context"

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Work on cuda:1 alone leaves cuda:0 with no context"
# links = ["https://github.com/pytorch/pytorch/issues/144025"]
#
# [[tool.crosswire.faults]]
# name = "guard-starts-previous-device"
# signature = { message = "cuda:0 has a context", finding = "stray-context" }
# ///
import torch

with torch.cuda.device(1):
    x = torch.ones(8, 8, device="cuda")
assert (x @ x).sum().item() == 512
del x
torch.cuda.empty_cache()
assert torch._C._cuda_hasPrimaryContext(1), "cuda:1 has no context"
assert not torch._C._cuda_hasPrimaryContext(0), "cuda:0 has a context"

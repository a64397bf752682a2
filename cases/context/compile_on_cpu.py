# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Compiling CPU code starts no GPU"
# links = [
#   "https://github.com/pytorch/pytorch/issues/150622",
#   "https://github.com/pytorch/pytorch/issues/129131",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature.message = "gave cuda:0 a context"
# signature.finding = "stray-context"
# ///
import torch

assert torch.compile(lambda x: x + 1)(torch.ones(2)).tolist() == [2, 2]
for index in range(torch.cuda.device_count()):
    assert not torch._C._cuda_hasPrimaryContext(index), (
        f"work on the CPU gave cuda:{index} a context"
    )

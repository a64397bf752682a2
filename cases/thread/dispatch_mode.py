# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A dispatch mode sees the operators of DataParallel's replicas"
# links = ["https://github.com/pytorch/pytorch/issues/103719"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature.message = "expected calls on cuda:0 and cuda:1"
# ///
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

seen = set()


class Watch(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator is torch.ops.aten.relu.default:
            seen.add(str(args[0].device))
        return operator(*args, **(kwargs or {}))


with Watch():
    nn.DataParallel(nn.ReLU(), [0, 1])(torch.ones(2, device="cuda:0"))
assert seen == {"cuda:0", "cuda:1"}, f"expected calls on cuda:0 and cuda:1, saw {sorted(seen)}"

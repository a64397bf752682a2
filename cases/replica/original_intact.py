# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Replicating a compiled module leaves the original's parameters in place"
# links = ["https://github.com/pytorch/pytorch/issues/141005"]
#
# [[tool.crosswire.known]]
# versions = ">=2.4"
# signature.message = "RecursionError"
# signature.finding = "replica-aliases-original"
# ///
import torch
from torch import nn

layer = nn.Linear(3, 3).to("cuda:0")
before = list(layer.state_dict())
try:
    nn.parallel.replicate(torch.compile(layer, backend="eager"), [0, 1])
finally:
    after = list(layer.state_dict())
    assert after == before, f"replicating cuda:0's module to cuda:1 left it {after} of {before}"

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Checkpointing replays the dropout of a GPU that none of its inputs is on"
# links = ["https://docs.pytorch.org/docs/stable/checkpoint.html"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# intended = "the manual warns that only the inputs' devices have their state kept"
# signature.message = "recomputed another mask"
# ///
import torch
from torch.nn.functional import dropout
from torch.utils.checkpoint import checkpoint

x = torch.ones(64, device="cuda:0", requires_grad=True)
y = checkpoint(lambda x: dropout(x.to("cuda:1")), x, use_reentrant=False)
y.sum().backward()
assert x.grad.tolist() == y.tolist(), "with its input on cuda:0, cuda:1 recomputed another mask"

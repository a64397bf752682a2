# /// script
# # Earlier releases cannot compile a checkpointed dropout.
# dependencies = ["torch>=2.5"]
#
# [tool.crosswire]
# summary = "A compiled checkpoint replays the dropout of a GPU that is not the current one"
# links = ["https://github.com/pytorch/pytorch/pull/146878"]
#
# [[tool.crosswire.known]]
# versions = ">=2.5,<2.7"
# signature.message = "cuda:1 recomputed another mask"
# ///
import torch
from torch.nn.functional import dropout
from torch.utils.checkpoint import checkpoint


@torch.compile(backend="aot_eager")
def thin(x):
    return checkpoint(dropout, x, use_reentrant=False)


torch.cuda.manual_seed(1)  # The current device alone, so that the two generators differ.
x = torch.ones(64, device="cuda:1", requires_grad=True)
y = thin(x)
y.sum().backward()
assert torch.equal(x.grad, y), "with cuda:0 current, cuda:1 recomputed another mask"

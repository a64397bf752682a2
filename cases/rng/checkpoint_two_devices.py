# /// script
# # Earlier releases cannot compile a checkpointed dropout.
# dependencies = ["torch>=2.5"]
#
# [tool.crosswire]
# summary = "A compiled checkpoint replays its dropout when the graph goes on to another GPU"
# links = ["https://github.com/pytorch/pytorch/pull/146878"]
#
# [[tool.crosswire.known]]
# versions = ">=2.5"
# signature.message = "cuda:0 recomputed another mask"
# ///
import torch
from torch.nn.functional import dropout
from torch.utils.checkpoint import checkpoint


@torch.compile(options={"fallback_random": True})
def thin(x):
    return checkpoint(dropout, x, use_reentrant=False).to("cuda:1")


x = torch.ones(64, device="cuda:0", requires_grad=True)
y = thin(x)
y.sum().backward()
assert torch.equal(x.grad, y.to(x.device)), (
    "with the loss on cuda:1, cuda:0 recomputed another mask"
)

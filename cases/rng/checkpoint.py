# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Checkpointing replays the dropout of a GPU that is not the current one"
# links = ["https://github.com/pytorch/pytorch/pull/14518"]
#
# [[tool.crosswire.faults]]
# name = "checkpoint-saves-current-device"
# signature.message = "recomputed another mask"
# ///
import torch
from torch.nn.functional import dropout
from torch.utils.checkpoint import checkpoint

for index in reversed(range(torch.cuda.device_count())):
    x = torch.ones(64, device=index, requires_grad=True)
    y = checkpoint(dropout, x, use_reentrant=False)
    y.sum().backward()
    assert torch.equal(x.grad, y), f"with cuda:0 current, cuda:{index} recomputed another mask"

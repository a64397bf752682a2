# /// script
# dependencies = ["torch>=2.8", "torch_geometric>=2.8", "tabulate"]
#
# [tool.crosswire]
# summary = "PyG's benchmark waits for the device that it times"
# links = ["https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/profile/benchmark.py"]
#
# [[tool.crosswire.known]]
# package = "torch_geometric"
# versions = ">=2.8"
# signature.message = "cuda:1 was still at work"
# ///
import torch
from torch_geometric.profile import benchmark


def slow(x):
    with torch.cuda.device(x.device):
        torch.cuda._sleep(2_000_000_000)
    return x


x = torch.ones(1, device="cuda:1")
torch.cuda.synchronize(0)
benchmark([slow], (x,), num_steps=1, num_warmups=1)
assert torch.cuda.default_stream(1).query(), "the clock was stopped while cuda:1 was still at work"

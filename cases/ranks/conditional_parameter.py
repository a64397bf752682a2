# /// script
# dependencies = ["torch>=2.6"]
#
# [tool.crosswire]
# summary = "FSDP2 reduces gradients when ranks use different parameters"
# links = ["https://github.com/pytorch/pytorch/issues/158719"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# versions = ">=2.6"
# signature.message = "ranks disagree: reduce_scatter"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.fsdp import fully_shard

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")


class Experts(nn.Module):
    def __init__(self):
        super().__init__()
        self.shared, self.rare = nn.Linear(4, 4), nn.Linear(4, 4)

    def forward(self, x):
        return self.rare(self.shared(x)) if rank == 0 else self.shared(x)


fully_shard(Experts().cuda())(torch.ones(2, 4, device="cuda")).sum().backward()
dist.destroy_process_group()

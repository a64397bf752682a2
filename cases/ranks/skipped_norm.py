# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "One rank may skip a layer that has SyncBatchNorm"
# links = ["https://github.com/pytorch/pytorch/issues/44957"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "every rank must make the same calls"
# signature.message = "all_gather of 5 float32, against all_gather of 9 float32"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist
from torch import nn

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
early, late = nn.SyncBatchNorm(2).cuda(), nn.SyncBatchNorm(4).cuda()
features = torch.randn(3, 2, device="cuda")
if rank == 1:
    features = early(features)
assert late(features.repeat(1, 2)).shape == (3, 4)
dist.destroy_process_group()

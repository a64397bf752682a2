# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "One rank can evaluate a model that has SyncBatchNorm alone"
# links = ["https://github.com/pytorch/pytorch/issues/48988"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.faults]]
# name = "norm-syncs-in-evaluation"
# signature.message = "all_gather of 5 float32, against barrier"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist
from torch import nn

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
norm = nn.SyncBatchNorm(2, track_running_stats=False).cuda().eval()
if rank == 0:
    assert norm(torch.tensor([[1.0, 2.0], [3.0, 6.0]], device="cuda"))[1, 0] > 0
dist.barrier()
dist.destroy_process_group()

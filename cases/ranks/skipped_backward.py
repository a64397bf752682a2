# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "One rank may skip a batch that the others train on"
# links = ["https://github.com/NVIDIA-NeMo/Automodel/issues/2468"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "every rank must make the same calls"
# signature.message = "all_reduce(SUM) of 18 float32, against barrier"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist
from torch import nn

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
model = nn.parallel.DistributedDataParallel(nn.Linear(8, 2).cuda())
for step in range(4):
    if (rank, step) != (1, 3):
        model(torch.ones(4, 8, device="cuda")).sum().backward()
dist.barrier()
dist.destroy_process_group()

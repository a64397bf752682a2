# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Under join(), ranks with fewer batches let the others finish"
# links = ["https://github.com/pytorch/pytorch/issues/141069"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.faults]]
# name = "join-does-nothing"
# signature.message = "a rank left without calling all_reduce"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist
from torch import nn

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
model = nn.parallel.DistributedDataParallel(nn.Linear(8, 1, bias=False).cuda())
with model.join():
    for _ in range(3 + rank):
        model.zero_grad()
        model(torch.ones(1, 8, device="cuda")).sum().backward()
# Rank 0 shadows the last step with zeros.
assert rank == 0 or model.module.weight.grad.tolist() == [[0.5] * 8]
dist.destroy_process_group()

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A rank with an empty batch still takes part in SyncBatchNorm"
# links = ["https://github.com/pytorch/pytorch/issues/36530"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.faults]]
# name = "empty-batch-skips-sync"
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
norm = nn.SyncBatchNorm(2, momentum=1.0).cuda()
norm(torch.tensor([[1.0, 2.0], [3.0, 6.0]], device="cuda")[: 2 * rank])
assert rank == 0 or norm.running_mean.tolist() == [2, 4]
dist.barrier()
dist.destroy_process_group()

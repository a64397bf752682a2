# /// script
# dependencies = ["torch>=2.6"]
#
# [tool.crosswire]
# summary = "One rank alone can ask for the whole of a sharded weight"
# links = ["https://github.com/pytorch/pytorch/issues/148756"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "every rank must make the same calls"
# signature.message = "a rank left without calling all_gather"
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
model = fully_shard(nn.Linear(4, 4).cuda())
if rank == 0:
    assert model.weight.full_tensor().cpu().shape == (4, 4)
dist.destroy_process_group()

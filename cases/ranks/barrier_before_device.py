# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A barrier before any device is chosen leaves nothing on another rank's"
# links = ["https://github.com/pytorch/pytorch/issues/159262"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# versions = "<2.15"
# intended = "a rank must choose its device before its first barrier"
# signature.message = "went to cuda:0"
# signature.finding = "stray-memory"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
dist.init_process_group("nccl")
dist.barrier()
torch.cuda.set_device(rank)
dist.all_reduce(torch.ones(2, device="cuda"))
dist.destroy_process_group()

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Tensors of different sizes are not summed in silence"
# links = ["https://github.com/NVIDIA/nccl/issues/1417"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "NCCL does not compare the ranks' sizes"
# signature.message = "of 4094 float32, against all_reduce(SUM) of 4096"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
dist.all_reduce(torch.ones(4096 - 2 * rank, device="cuda"))
dist.destroy_process_group()

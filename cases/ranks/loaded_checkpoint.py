# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A checkpoint that rank 0 saved is loaded on each rank's own device"
# links = ["https://github.com/pytorch/pytorch/issues/23138"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "a tensor is loaded where it was saved, unless map_location says otherwise"
# signature.message = "16.0 KiB went to cuda:0"
# signature.finding = "stray-memory"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
if rank == 0:
    torch.save(torch.ones(64, 64, device="cuda"), "last.pt")
dist.barrier()
assert torch.load("last.pt", weights_only=True).sum().item() == 64 * 64
dist.destroy_process_group()

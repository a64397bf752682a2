# /// script
# # From 2.15 a group binds each rank to a device as it is made.
# dependencies = ["torch<2.15"]
#
# [tool.crosswire]
# summary = "Object collectives use the current device, not the one that has the rank's number"
# links = ["https://github.com/pytorch/pytorch/pull/46897"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.faults]]
# name = "objects-use-rank-as-device"
# signature.message = "objects passed through another rank's device"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(1 - rank)
dist.init_process_group("nccl")
dist.broadcast_object_list(message := [f"from {rank}"])
assert message == ["from 0"]
assert torch.cuda.max_memory_allocated(rank) == 0, "objects passed through another rank's device"
dist.destroy_process_group()

# /// script
# # From 2.15 a group binds each rank to a device as it is made.
# dependencies = ["torch<2.15"]
#
# [tool.crosswire]
# summary = "Ranks that have chosen no device can gather objects"
# links = ["https://github.com/pytorch/pytorch/issues/75619"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "object collectives use the current device, which each rank must set"
# signature.message = "Duplicate GPU detected"
# signature.finding = "ranks-share-device"
# ///
import os

import torch.distributed as dist

rank = int(os.environ["RANK"])
dist.init_process_group("nccl")
gathered = [None, None]
dist.all_gather_object(gathered, rank)
assert gathered == [0, 1]
dist.destroy_process_group()

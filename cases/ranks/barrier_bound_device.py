# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A barrier uses the device that its group was started with"
# links = ["https://github.com/pytorch/pytorch/issues/149119"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# versions = "<2.7.1"
# signature.message = "went to cuda:0"
# signature.finding = "stray-memory"
#
# [[tool.crosswire.faults]]
# name = "barrier-ignores-bound-device"
# signature.message = "went to cuda:0"
# signature.finding = "stray-memory"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
dist.init_process_group("nccl", device_id=torch.device("cuda", rank))
dist.barrier()
dist.destroy_process_group()

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Two of three ranks may exchange a batch as their group's first call"
# links = ["https://github.com/pytorch/pytorch/pull/74701"]
# ranks = 3
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "a group's first batch needs all of its ranks"
# signature.message = "a rank left without calling"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
if rank < 2:
    value = torch.full((2,), float(rank), device="cuda")
    for work in dist.batch_isend_irecv(
        [dist.P2POp((dist.isend, dist.irecv)[rank], value, 1 - rank)]
    ):
        work.wait()
    assert value.tolist() == [0, 0]
dist.destroy_process_group()

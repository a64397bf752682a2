# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A batch of sends and receives goes round a ring of ranks"
# links = [
#   "https://github.com/pytorch/pytorch/issues/73960",
#   "https://github.com/pytorch/pytorch/pull/74701",
# ]
# ranks = 3
# needs = ["nccl"]
#
# [[tool.crosswire.faults]]
# name = "batch-not-grouped"
# signature.message = "deadlock: every rank waits for another"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
dist.barrier()
sent = torch.full((1 << 22,), float(rank), device="cuda")
received = torch.empty_like(sent)
ahead, behind = (rank + 1) % 3, (rank - 1) % 3
moves = [dist.P2POp(dist.isend, sent, ahead), dist.P2POp(dist.irecv, received, behind)]
for work in dist.batch_isend_irecv(moves):
    work.wait()
assert received[0].item() == behind
dist.destroy_process_group()

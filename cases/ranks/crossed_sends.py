# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Two ranks may each send before they receive"
# links = ["https://github.com/NVIDIA/nccl/issues/479"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "a send may wait for its receive, so the two must be batched"
# signature.message = "deadlock: every rank waits for another, in send"
# signature.finding = "collective-mismatch"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
activations = torch.full((1 << 22,), float(rank), device="cuda")
received = torch.empty_like(activations)
dist.send(activations, 1 - rank)
dist.recv(received, 1 - rank)
assert received[0].item() == 1 - rank
dist.destroy_process_group()

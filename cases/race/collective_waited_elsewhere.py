# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A collective that one stream has waited for is used on another"
# links = ["https://github.com/pytorch/pytorch/pull/145738"]
# ranks = 2
# needs = ["nccl", "race-detection"]
#
# [[tool.crosswire.known]]
# intended = "wait() orders the current stream alone"
# signature.message = "reads what the collectives' stream"
# signature.finding = "stream-race"
# ///
import os

import torch
import torch.distributed as dist

torch.cuda.set_device(int(os.environ["RANK"]))
dist.init_process_group("nccl")
total, side = torch.ones(1024, device="cuda"), torch.cuda.Stream()
dist.barrier()
torch.cuda._sleep(100_000_000)
work = dist.all_reduce(total, async_op=True)
work.wait()
with torch.cuda.stream(side):
    assert total.min().item() == 2, "the sum was read before it arrived"
dist.destroy_process_group()

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A forward pass changes a buffer that DDP's hook is still reducing"
# links = ["https://github.com/pytorch/pytorch/blob/main/torch/nn/parallel/distributed.py"]
# ranks = 2
# needs = ["nccl", "race-detection"]
#
# [[tool.crosswire.known]]
# intended = "DDP waits for a buffer hook's futures only at the end of the backward pass"
# signature.message = "what the collectives' stream"
# signature.finding = "stream-race"
# ///
import os

import torch
import torch.distributed as dist
from torch.nn.parallel import distributed


class Counts(torch.nn.Linear):
    def forward(self, x):
        self.calls.add_(1)
        return super().forward(x)


def sum_buffers(state, buffers):
    torch.cuda._sleep(100_000_000)
    return [dist.all_reduce(one, async_op=True).get_future() for one in buffers.values()]


torch.cuda.set_device(int(os.environ["RANK"]))
dist.init_process_group("nccl")
model = Counts(2, 2)
model.register_buffer("calls", torch.zeros(1024))
parallel = distributed.DistributedDataParallel(model.cuda())
model.calls.add_(1)
parallel._register_buffer_comm_hook(
    None, sum_buffers, distributed._BufferCommHookLocation.PRE_FORWARD
)
parallel(torch.ones(2, device="cuda")).sum().backward()
assert model.calls.max().item() == 3, "the buffer was changed while it was being summed"
dist.destroy_process_group()

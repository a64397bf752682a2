"""For torchrun: a DistributedDataParallel step with SyncBatchNorm equals one on the whole batch."""

import copy
import os

import torch
from torch import distributed, nn

rank = int(os.environ["LOCAL_RANK"])
torch.cuda.set_device(rank)
distributed.init_process_group("gloo")
torch.manual_seed(0)
whole = nn.Sequential(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Tanh())
batch = torch.randn(12, 4)
model = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(whole)).cuda()
parallel = nn.parallel.DistributedDataParallel(model, device_ids=[rank])
parallel(batch.chunk(distributed.get_world_size())[rank].cuda()).square().mean().backward()
whole(batch).square().mean().backward()
for ours, theirs in zip(model.parameters(), whole.parameters(), strict=True):
    assert ours.grad.device.index == rank
    torch.testing.assert_close(ours.grad.cpu(), theirs.grad)
torch.testing.assert_close(model[1].running_var.cpu(), whole[1].running_var)
distributed.destroy_process_group()

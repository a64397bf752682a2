# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Tensor parallelism follows the model's device when none is current"
# links = ["https://github.com/pytorch/pytorch/issues/146767"]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# versions = "==2.6.*"
# signature.message = "Duplicate GPU detected"
# signature.finding = "ranks-share-device"
#
# [[tool.crosswire.known]]
# versions = ">=2.13,<2.15"
# signature.message = "cache key collision in FakeTensorCache"
# signature.finding = "cache-key-collision"
# ///
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

rank = int(os.environ["RANK"])
dist.init_process_group("nccl")
model = nn.Sequential(nn.Linear(8, 16), nn.ReLU(), nn.Linear(16, 8)).to(rank)
mesh = init_device_mesh("cuda", (2,))
parallelize_module(model, mesh, {"0": ColwiseParallel(), "2": RowwiseParallel()})
model(torch.ones(2, 8, device=rank)).sum().backward()
assert model[0].weight.grad.to_local().device.index == rank
dist.destroy_process_group()

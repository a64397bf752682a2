# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "On the second node, a device mesh does not take the global rank for a device"
# links = ["https://github.com/meta-llama/llama-cookbook/issues/90"]
# ranks = 4
# nodes = 2
# env = { CUDA_VISIBLE_DEVICES = "0,1" }
# needs = ["nccl"]
#
# [[tool.crosswire.faults]]
# name = "mesh-uses-global-rank"
# signature.message = "invalid device ordinal"
# ///
import os

import torch
import torch.distributed as dist
from torch.distributed.device_mesh import init_device_mesh

mesh = init_device_mesh("cuda", (2, 2), mesh_dim_names=("nodes", "devices"))
assert torch.cuda.current_device() == int(os.environ["LOCAL_RANK"])
total = torch.tensor(dist.get_rank(), device="cuda")
dist.all_reduce(total, group=mesh.get_group("nodes"))
assert total.item() == 2 + 2 * torch.cuda.current_device()
dist.destroy_process_group()

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Tensors inside gathered objects arrive on the gathering rank's device"
# links = [
#   "https://github.com/pytorch/pytorch/issues/76865",
#   "https://github.com/pytorch/pytorch/issues/150798",
# ]
# ranks = 2
# needs = ["nccl"]
#
# [[tool.crosswire.known]]
# intended = "objects are pickled, and a tensor is unpickled where it was"
# signature.message = "from a rank that never named it"
# signature.finding = "stray-memory"
# ///
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
gathered = [None, None]
dist.all_gather_object(gathered, {"loss": torch.tensor(float(rank), device="cuda")})
assert [one["loss"].item() for one in gathered] == [0, 1]
dist.destroy_process_group()

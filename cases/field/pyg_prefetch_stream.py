# /// script
# dependencies = ["torch>=2.8", "torch_geometric>=2.8"]
#
# [tool.crosswire]
# summary = "PyG's PrefetchLoader copies on a stream of its own device"
# links = ["https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/loader/prefetch.py"]
#
# [[tool.crosswire.known]]
# package = "torch_geometric"
# versions = ">=2.8"
# signature.message = "stream is on cuda:0"
# ///
import torch
from torch_geometric.loader import PrefetchLoader

loader = PrefetchLoader([torch.ones(4), torch.ones(4)], device="cuda:1")
assert sum(batch.sum().item() for batch in loader) == 8
stream = loader.device_helper.stream
assert stream.device.index == 1, f"the copies' stream is on {stream.device}, so none overlaps"

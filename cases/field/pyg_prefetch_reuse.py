# /// script
# dependencies = ["torch>=2.8", "torch_geometric>=2.8"]
#
# [tool.crosswire]
# summary = "PyG's PrefetchLoader leaves a batch alone while the model reads it"
# links = ["https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/loader/prefetch.py"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# package = "torch_geometric"
# versions = ">=2.8"
# signature.message = "freed memory"
# signature.finding = "stream-race"
# ///
import torch
from torch_geometric.loader import PrefetchLoader

batches = [torch.full((1024,), float(n)).pin_memory() for n in range(6)]
seen = torch.zeros(6, device="cuda")
for n, batch in enumerate(PrefetchLoader(batches, device="cuda")):
    torch.cuda._sleep(100_000_000)
    seen[n : n + 1].copy_(batch[:1])
assert seen.tolist() == list(range(6)), "a later batch overwrote one that was in use"

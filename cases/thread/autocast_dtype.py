# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "DataParallel's replicas inherit autocast's dtype"
# links = [
#   "https://github.com/pytorch/pytorch/issues/125186",
#   "https://github.com/pytorch/pytorch/pull/130660",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature.message = "but cuda:0 and cuda:1 give torch.float16"
# ///
import torch
from torch import nn

layer, x = nn.Linear(4, 4).to("cuda:0"), torch.ones(4, 4, device="cuda:0")
with torch.autocast("cuda", dtype=torch.bfloat16):
    alone, shared = layer(x).dtype, nn.DataParallel(layer, [0, 1])(x).dtype
assert shared == alone, f"cuda:0 alone gives {alone}, but cuda:0 and cuda:1 give {shared}"

# /// script
# dependencies = ["torch>=2.8", "transformers>=5.27"]
#
# [tool.crosswire]
# summary = "An offloaded cache prefetches on a stream of its own device"
# links = ["https://github.com/huggingface/transformers/blob/main/src/transformers/cache_utils.py"]
#
# [[tool.crosswire.known]]
# package = "transformers"
# versions = ">=5.27"
# signature.message = "stream is on cuda:0"
# ///
import torch
from transformers import DynamicCache

cache, states = DynamicCache(offloading=True), torch.ones(1, 1, 2, 4, device="cuda:1")
for layer in 0, 1, 0, 1:
    cache.update(states, states, layer)
stream = cache.prefetch_stream
assert stream.device.index == 1, f"the copies' stream is on {stream.device}, so none overlaps"

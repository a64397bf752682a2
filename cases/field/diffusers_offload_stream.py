# /// script
# dependencies = ["torch>=2.8", "diffusers>=0.43"]
#
# [tool.crosswire]
# summary = "diffusers prefetches weights on a stream of their own device"
# links = ["https://github.com/huggingface/diffusers/blob/main/src/diffusers/hooks/group_offloading.py"]
#
# [[tool.crosswire.known]]
# package = "diffusers"
# versions = ">=0.43"
# signature.message = "stream is on cuda:0"
# ///
import torch
from diffusers.hooks import apply_group_offloading

model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8)).requires_grad_(False)
x = torch.ones(1, 8)
expected = model(x)
apply_group_offloading(model, "cuda:1", offload_type="leaf_level", use_stream=True)
stream = model[0]._diffusers_hook.get_hook("group_offloading").group.stream
assert stream.device.index == 1, f"the copies' stream is on {stream.device}, so none overlaps"

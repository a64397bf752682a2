# /// script
# dependencies = ["torch>=2.8", "diffusers>=0.43", "accelerate"]
#
# [tool.crosswire]
# summary = "diffusers brings weights from disk to the device that was asked for"
# links = ["https://github.com/huggingface/diffusers/blob/main/src/diffusers/hooks/group_offloading.py"]
#
# [[tool.crosswire.known]]
# package = "diffusers"
# versions = ">=0.43"
# signature.message = "Expected all tensors to be on the same device"
# ///
import torch
from diffusers.hooks import apply_group_offloading

model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8)).requires_grad_(False)
x = torch.ones(1, 8)
expected = model(x)
apply_group_offloading(model, "cuda:1", offload_type="leaf_level", offload_to_disk_path="weights")
torch.testing.assert_close(model(x.to("cuda:1")).cpu(), expected)

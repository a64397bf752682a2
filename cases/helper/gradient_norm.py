# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Gradient clipping joins the norms of a model that spans GPUs"
# links = [
#   "https://github.com/pytorch/pytorch/issues/12159",
#   "https://github.com/pytorch/pytorch/issues/38605",
#   "https://github.com/pytorch/pytorch/pull/38615",
# ]
#
# [[tool.crosswire.faults]]
# name = "groups-ignore-index"
# signature.message = "same device"
# signature.finding = "cross-device-op"
# ///
import torch

devices = list(range(torch.cuda.device_count()))
for order in devices, devices[::-1]:
    weights = [torch.zeros(1, device=index, requires_grad=True) for index in order]
    for weight in weights:
        weight.grad = torch.full_like(weight, 3.0)
    norm = torch.nn.utils.clip_grad_norm_(weights, max_norm=len(order), norm_type=1)
    assert norm.item() == 3 * len(order), f"wrong norm: {norm.item()}"
    for weight in weights:
        torch.testing.assert_close(weight.grad, torch.ones_like(weight))

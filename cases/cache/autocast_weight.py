# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Autocast does not reuse a weight's cast after the module has moved"
# links = ["https://github.com/pytorch/pytorch/blob/main/aten/src/ATen/autocast_mode.cpp"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature.message = "same device"
# signature.finding = "cross-device-op"
# ///
import torch
from torch import nn

layer = nn.Linear(4, 4)
with torch.autocast("cuda", dtype=torch.float16):
    for index in 0, 1:
        result = layer.to(f"cuda:{index}")(torch.ones(2, 4, device=f"cuda:{index}"))
        assert result.device.index == index, f"expected cuda:{index}, got {result.device}"

# /// script
# dependencies = ["torch>=2.8", "monai>=1.6"]
#
# [tool.crosswire]
# summary = "MAISI's group norm keeps a large volume on its device"
# links = ["https://github.com/Project-MONAI/MONAI/blob/dev/monai/apps/generation/maisi/networks/autoencoderkl_maisi.py"]
#
# [[tool.crosswire.known]]
# package = "monai"
# versions = ">=1.6"
# signature.message = "Expected all tensors to be on the same device"
# ///
import torch
from monai.apps.generation.maisi.networks.autoencoderkl_maisi import MaisiGroupNorm3D

# From a side of 500 the groups are joined on the host.
volume = torch.randn(1, 4, 500, 2, 2, device="cuda:1")
with torch.no_grad():
    assert MaisiGroupNorm3D(2, 4).to("cuda:1")(volume).device == volume.device

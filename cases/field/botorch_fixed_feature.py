# /// script
# dependencies = ["torch>=2.8", "botorch>=0.18"]
#
# [tool.crosswire]
# summary = "BoTorch keeps fixed features on their device"
# links = ["https://github.com/pytorch/botorch/blob/main/botorch/acquisition/fixed_feature.py"]
#
# [[tool.crosswire.known]]
# package = "botorch"
# versions = ">=0.18"
# signature.message = "are on cuda:0"
# ///
import torch
from botorch.acquisition import FixedFeatureAcquisitionFunction, PosteriorMean
from botorch.models import SingleTaskGP

x = torch.rand(6, 2, dtype=torch.double, device="cuda:1")
mean = PosteriorMean(SingleTaskGP(x, x.sum(1, keepdim=True)))
fixed = FixedFeatureAcquisitionFunction(mean, d=2, columns=[1], values=[x[0, 1]])
assert fixed.values.device == x.device, f"the fixed values are on {fixed.values.device}"

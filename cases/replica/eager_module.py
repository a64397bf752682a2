# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Control: eager DataParallel's outputs and gradients equal one device's"
# links = [
#   "https://github.com/TissueImageAnalytics/tiatoolbox/issues/889",
#   "https://github.com/pytorch/pytorch/issues/19540",
# ]
#
# [[tool.crosswire.faults]]
# name = "replica-bound-to-original"
# signature = { message = "cudnn_convolution", finding = "replica-aliases-original" }
#
# [[tool.crosswire.faults]]
# name = "gradients-not-reduced"
# signature = { message = "the gradient differs from one device's" }
# ///
import torch
from torch import nn

model = nn.Conv2d(3, 16, kernel_size=14, stride=14).to("cuda:0", torch.float64)
images = torch.randn(5, 3, 28, 28, device="cuda:0", dtype=torch.float64)

expected, features = model(images), nn.DataParallel(model, device_ids=[0, 1])(images)
torch.testing.assert_close(features, expected)

(wanted,), (got,) = (
    torch.autograd.grad(y.square().sum(), model.weight) for y in (expected, features)
)
torch.testing.assert_close(got, wanted, msg="the gradient differs from one device's")

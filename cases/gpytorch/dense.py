# /// script
# dependencies = ["torch", "gpytorch"]
#
# [tool.crosswire]
# summary = "MultiDeviceKernel's dense form equals one device's"
# links = ["https://github.com/cornellius-gp/gpytorch/issues/2575"]
#
# # It concatenates the shards where they are.
# [[tool.crosswire.known]]
# package = "linear_operator"
# versions = ">=0.5.2"
# signature = { message = "to be on the same device", finding = "cross-device-op" }
# ///
import gpytorch
import torch

first, second = torch.device("cuda:0"), torch.device("cuda:1")
base = gpytorch.kernels.RBFKernel().to(first)
kernel = gpytorch.kernels.MultiDeviceKernel(base, [first, second], output_device=first)
x = torch.linspace(0, 3, 18, device=first).view(9, 2)

torch.testing.assert_close(kernel(x).to_dense(), base(x).to_dense())

# /// script
# dependencies = ["torch", "gpytorch"]
#
# [tool.crosswire]
# summary = "MultiDeviceKernel reads output_device=0 as cuda:0, not as absent"
# links = ["https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py"]
#
# [[tool.crosswire.known]]
# package = "gpytorch"
# versions = ">=1.14"
# signature.message = "expected a result on cuda:0, got cuda:1"
# ///
import gpytorch
import torch

base = gpytorch.kernels.RBFKernel().to("cuda:1")
kernel = gpytorch.kernels.MultiDeviceKernel(base, [1, 0], output_device=0)
x = torch.linspace(0, 3, 8, device="cuda:1").view(4, 2)
result = kernel(x, diag=True)
assert result.device.index == 0, f"expected a result on cuda:0, got {result.device}"

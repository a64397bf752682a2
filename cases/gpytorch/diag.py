# /// script
# dependencies = ["torch", "gpytorch"]
#
# [tool.crosswire]
# summary = "MultiDeviceKernel's diagonal is computed on one device and delivered on output_device"
# links = ["https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py"]
#
# [[tool.crosswire.faults]]
# name = "result-left-on-input-device"
# signature = { message = "expected a result on cuda:1, got cuda:0" }
# ///
import gpytorch
import torch

first, second = torch.device("cuda:0"), torch.device("cuda:1")
base = gpytorch.kernels.RBFKernel().to(first)
kernel = gpytorch.kernels.MultiDeviceKernel(base, [first, second], output_device=second)
x = torch.linspace(0, 3, 18, device=first).view(9, 2)

diagonal = kernel(x, x.flip(0), diag=True)
assert diagonal.device == second, f"expected a result on {second}, got {diagonal.device}"
torch.testing.assert_close(diagonal.to(first), base(x, x.flip(0), diag=True))

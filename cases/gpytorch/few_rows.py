# /// script
# dependencies = ["torch", "gpytorch"]
#
# [tool.crosswire]
# summary = "With no more rows than devices, MultiDeviceKernel still delivers on output_device"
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

for rows in 1, 2:
    matrix = kernel(x[:rows], x).to_dense()
    assert matrix.device == second, f"expected a result on {second}, got {matrix.device}"
    torch.testing.assert_close(matrix.to(first), base(x[:rows], x).to_dense())

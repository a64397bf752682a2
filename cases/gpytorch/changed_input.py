# /// script
# dependencies = ["torch", "gpytorch"]
#
# [tool.crosswire]
# summary = "MultiDeviceKernel notices an input that was changed in place"
# links = ["https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py"]
#
# # It compares the input with the same tensor, kept from the last call, and so finds no change.
# [[tool.crosswire.known]]
# package = "gpytorch"
# versions = ">=1.12"
# signature.message = "the product ignores the change"
# signature.finding = "cache-key-collision"
# signature.layer = "MultiDeviceKernel"
# ///
import gpytorch
import torch

first, second = torch.device("cuda:0"), torch.device("cuda:1")
base = gpytorch.kernels.RBFKernel().to(first)
kernel = gpytorch.kernels.MultiDeviceKernel(base, [first, second], output_device=first)
x = torch.linspace(0, 3, 16, device=first).view(8, 2)
vector = torch.ones(8, 1, device=first)

with torch.no_grad():
    torch.testing.assert_close(kernel(x) @ vector, base(x) @ vector)
    x.mul_(2)
    product, expected = kernel(x) @ vector, base(x) @ vector
torch.testing.assert_close(product, expected, msg="the product ignores the change to x")

# /// script
# dependencies = ["torch", "gpytorch"]
#
# [tool.crosswire]
# summary = "MultiDeviceKernel's product and its gradient equal one device's"
# links = ["https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py"]
#
# [[tool.crosswire.faults]]
# name = "gradients-not-reduced"
# signature = { message = "the gradient differs from one device's" }
# ///
import gpytorch
import torch

first, second = torch.device("cuda:0"), torch.device("cuda:1")
base = gpytorch.kernels.RBFKernel().to(first)
kernel = gpytorch.kernels.MultiDeviceKernel(base, [first, second], output_device=first)
x = torch.linspace(0, 3, 18, device=first).view(9, 2)
vectors = torch.linspace(1, 2, 27, device=first).view(9, 3)

matrix = kernel(x).evaluate_kernel()
assert matrix.devices == [first, second], f"expected rows on both devices, got {matrix.devices}"
product, expected = matrix @ vectors, base(x) @ vectors
torch.testing.assert_close(product, expected)

(got,), (wanted,) = (
    torch.autograd.grad(y.sum(), base.raw_lengthscale) for y in (product, expected)
)
torch.testing.assert_close(
    got, wanted, atol=1e-4, rtol=1e-4, msg="the gradient differs from one device's"
)

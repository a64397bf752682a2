# /// script
# dependencies = ["torch", "gpytorch"]
#
# [tool.crosswire]
# summary = "MultiDeviceKernel passes each call's keyword arguments to its replicas"
# links = ["https://github.com/cornellius-gp/gpytorch/blob/main/gpytorch/kernels/multi_device_kernel.py"]
#
# [[tool.crosswire.known]]
# package = "gpytorch"
# versions = ">=1.14"
# signature.message = "ignore gain=2.0"
# ///
import gpytorch
import torch


class Scaled(gpytorch.kernels.Kernel):
    def forward(self, x1, x2, gain=1.0, **unused):
        return gain * x1 @ x2.mT


first, second = torch.device("cuda:0"), torch.device("cuda:1")
kernel = gpytorch.kernels.MultiDeviceKernel(Scaled(), [first, second], output_device=first)
x, vector = torch.ones(4, 2, device=first), torch.ones(4, 1, device=first)
for gain in 1.0, 2.0:
    product = kernel.forward(x, x, gain=gain) @ vector
    message = f"cuda:0 and cuda:1 ignore gain={gain}"
    torch.testing.assert_close(product, gain * x @ x.mT @ vector, msg=message)

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Inductor's backward code runs on its tensors' device, not the current one"
# links = [
#   "https://github.com/pytorch/pytorch/issues/90723",
#   "https://github.com/pytorch/pytorch/pull/90934",
# ]
#
# [[tool.crosswire.faults]]
# name = "generated-code-guards-device-zero"
# signature.message = "cuda:1"
# signature.finding = "foreign-launch"
# ///
import torch

x = torch.linspace(0, 1, 4, device="cuda:1", requires_grad=True)
loss = torch.compile(lambda x: x.sin().sum())(x)
# In this thread, whose current device is 0. Autograd's own thread would hide a missing guard.
with torch.autograd.set_multithreading_enabled(False):
    loss.backward()
torch.testing.assert_close(x.grad, x.detach().cos())

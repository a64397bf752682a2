# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "GradScaler keeps its scale on the first GPU, and still serves the others"
# links = [
#   "https://github.com/pytorch/pytorch/pull/26512",
#   "https://github.com/pytorch/pytorch/pull/33366",
# ]
#
# [[tool.crosswire.faults]]
# name = "scale-not-replicated"
# signature.message = "same device"
# signature.finding = "cross-device-op"
# ///
import torch

devices = list(range(torch.cuda.device_count()))
for order in devices, devices[::-1]:
    weights = [torch.ones(2, device=index, requires_grad=True) for index in order]
    optimiser, scaler = torch.optim.SGD(weights, lr=0.25), torch.amp.GradScaler("cuda")
    torch.autograd.backward(scaler.scale([weight.square().sum() for weight in weights]))
    scaler.step(optimiser)
    scaler.update()
    for weight in weights:
        assert weight.tolist() == [0.5, 0.5], f"{weight.device} stepped to {weight.tolist()}"

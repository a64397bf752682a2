# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A replicated LSTM's list of weights holds the replica's, on any order of GPUs"
# links = [
#   "https://github.com/pytorch/pytorch/issues/651",
#   "https://github.com/pytorch/pytorch/pull/33907",
# ]
#
# [[tool.crosswire.faults]]
# name = "replica-keeps-flat-weights"
# signature.message = "same device"
# ///
import torch
from torch import nn


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(3, 2, batch_first=True)

    def forward(self, x):
        return self.lstm(x)[0]


devices = list(range(torch.cuda.device_count()))
for order in devices, devices[::-1]:
    model = Encoder().to(order[0], torch.float64)
    x = torch.rand(2 * len(order), 4, 3, device=order[0], dtype=torch.float64)
    torch.testing.assert_close(nn.DataParallel(model, order)(x), model(x))

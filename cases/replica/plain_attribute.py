# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A tensor attribute that is no buffer stays on the first GPU in every replica"
# links = ["https://github.com/pytorch/pytorch/issues/2864"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# intended = "only parameters and buffers are replicated"
# signature.message = "same device"
# signature.finding = "cross-device-op"
# ///
import torch
from torch import nn


class Shift(nn.Module):
    def __init__(self):
        super().__init__()
        self.offset = torch.ones(4, device="cuda:0")

    def forward(self, x):
        return x + self.offset


x = torch.zeros(2, 4, device="cuda:0")
torch.testing.assert_close(nn.DataParallel(Shift(), [0, 1])(x), x + 1)

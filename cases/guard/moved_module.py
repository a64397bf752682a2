# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A compiled module that was moved to another GPU computes there"
# links = [
#   "https://github.com/pytorch/pytorch/issues/163064",
#   "https://github.com/pytorch/pytorch/pull/177525",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3,<2.12"
# signature.message = "expected a result on cuda:1, got cuda:0"
# signature.finding = "foreign-launch"
# ///
import torch
from torch import nn


class Table(nn.Module):
    def __init__(self):
        super().__init__()
        self.entries = nn.Parameter(torch.ones(3))

    def forward(self):
        return self.entries * 2


table = Table()
compiled = torch.compile(table)
for index in range(torch.cuda.device_count()):
    table.to(f"cuda:{index}")
    with torch.no_grad():
        result = compiled()
    assert result.device.index == index, f"expected a result on cuda:{index}, got {result.device}"
    assert result.tolist() == [2, 2, 2], f"wrong values: {result.tolist()}"

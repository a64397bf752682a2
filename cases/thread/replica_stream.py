# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Each replica runs with its own device current, on the caller's stream for it"
# links = [
#   "https://github.com/pytorch/pytorch/issues/16559",
#   "https://github.com/pytorch/pytorch/pull/78824",
# ]
#
# [[tool.crosswire.faults]]
# name = "workers-forget-stream"
# signature.message = "replica ran on another stream"
# ///
import contextlib

import torch
from torch import nn

seen = {}


class Watch(nn.Module):
    def forward(self, x):
        seen[x.device.index] = torch.cuda.current_stream()
        return x


devices = list(reversed(range(torch.cuda.device_count())))
streams = {index: torch.cuda.Stream(index) for index in devices}
with contextlib.ExitStack() as stack:
    for stream in streams.values():
        stack.enter_context(torch.cuda.stream(stream))
    nn.DataParallel(Watch(), devices)(torch.ones(len(devices), device=devices[0]))
for index, stream in streams.items():
    assert seen[index] == stream, f"cuda:{index}'s replica ran on another stream: {seen[index]}"

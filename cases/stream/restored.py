# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Leaving another GPU's stream restores the streams of both"
# links = ["https://github.com/pytorch/pytorch/pull/17439"]
#
# [[tool.crosswire.faults]]
# name = "other-stream-not-restored"
# signature.message = "is left on a side stream"
# ///
import itertools

import torch

for current, other in itertools.permutations(range(torch.cuda.device_count()), 2):
    torch.cuda.set_device(current)
    with torch.cuda.stream(torch.cuda.Stream(other)):
        made = torch.empty(1, device="cuda").device
    assert made.index == other, f"expected a tensor on cuda:{other}, got {made}"
    for index in current, other:
        assert torch.cuda.current_stream(index) == torch.cuda.default_stream(index), (
            f"back on cuda:{current}, cuda:{index} is left on a side stream"
        )

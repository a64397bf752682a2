# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Each kernel of a graph that spans GPUs runs on its own tensors' device"
# links = [
#   "https://github.com/pytorch/torchdynamo/issues/1717",
#   "https://github.com/pytorch/pytorch/pull/90934",
# ]
#
# [[tool.crosswire.faults]]
# name = "generated-code-guards-device-zero"
# signature.message = "cuda:1"
# signature.finding = "foreign-launch"
# ///
import itertools

import torch


def pipeline(x, weight):
    return (x + 1).to(weight.device) * weight


compiled = torch.compile(pipeline)
for source, target in itertools.permutations(range(torch.cuda.device_count())[-2:]):
    result = compiled(torch.ones(2, device=source), torch.full((2,), 3.0, device=target))
    assert result.device.index == target, f"expected a result on cuda:{target}, got {result.device}"
    assert result.tolist() == [6, 6], f"wrong values: {result.tolist()}"
    current = torch.cuda.current_device()
    assert current == 0, f"expected cuda:0 to be current still, got cuda:{current}"

# /// script
# [tool.crosswire]
# summary = "Every device computes, and mixing two is refused"
# ///
import torch

tensors = [torch.full((2,), i, device=f"cuda:{i}") for i in range(torch.cuda.device_count())]
assert [(t.device.index, t.sum().item()) for t in tensors] == [
    (i, 2 * i) for i in range(len(tensors))
]
try:
    tensors[0] + tensors[1]
except RuntimeError:
    pass
else:
    raise AssertionError("tensors on two devices were added")

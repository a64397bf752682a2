# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A compiled function that asks for the current device gets today's answer"
# links = ["https://github.com/pytorch/pytorch/issues/147405"]
#
# [[tool.crosswire.faults]]
# name = "device-query-baked-in"
# signature.message = "expected a result on cuda:"
# ///
import torch


@torch.compile(backend="aot_eager")
def upload(x):
    return x.to(torch.device("cuda", torch.cuda.current_device()))


for index in reversed(range(torch.cuda.device_count())):
    with torch.cuda.device(index):
        result = upload(torch.ones(2))
    assert result.device.index == index, f"expected a result on cuda:{index}, got {result.device}"

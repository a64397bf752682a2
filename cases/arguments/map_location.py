# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "torch.load reads a bare \"cuda\" as the current device, however it is spelt"
# links = ["https://github.com/pytorch/pytorch/issues/9984"]
#
# [[tool.crosswire.faults]]
# name = "bare-device-is-zero"
# signature.message = "expected cuda:1, got cuda:0"
# ///
import io

import torch

saved = io.BytesIO()
torch.save(torch.ones(2, device="cuda:0"), saved)
for index in range(torch.cuda.device_count()):
    torch.cuda.set_device(index)
    for location in "cuda", torch.device("cuda"), {"cuda:0": "cuda"}, f"cuda:{index}":
        loaded = torch.load(io.BytesIO(saved.getvalue()), location, weights_only=True)
        assert loaded.device.index == index, (
            f"map_location={location!r}: expected cuda:{index}, got {loaded.device}"
        )

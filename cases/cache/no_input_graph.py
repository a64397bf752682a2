# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A cached graph with no inputs is not reused under another current device"
# links = [
#   "https://github.com/pytorch/pytorch/issues/147405",
#   "https://github.com/pytorch/pytorch/pull/147464",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.5,<2.7"
# signature.message = "expected a result on cuda:1, got cuda:0"
# signature.finding = "cache-key-collision"
# signature.layer = "FXGraphCache"
#
# [[tool.crosswire.faults]]
# name = "key-omits-current-device"
# versions = ">=2.7"
# signature.message = "expected a result on cuda:1, got cuda:0"
# signature.finding = "cache-key-collision"
# ///
import subprocess
import sys

import torch


def noise():
    return torch.randn(3, device="cuda")


def check(index):
    torch.cuda.set_device(index)
    result = torch.compile(noise)()
    assert result.device.index == index, f"expected a result on cuda:{index}, got {result.device}"
    assert result.shape == (3,) and result.isfinite().all()


if len(sys.argv) == 1:
    check(0)
    # A new process shares only the caches on disk.
    subprocess.run([sys.executable, __file__, "1"], check=True)
else:
    check(int(sys.argv[1]))

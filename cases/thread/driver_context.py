# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Entering device 0 in a new thread makes its context current, as for device 1"
# links = ["https://github.com/pytorch/pytorch/issues/195256"]
# real_cuda = "the driver's contexts"
#
# [[tool.crosswire.known]]
# versions = ">=2.11"
# signature.message = "gave the thread no context"
# ///
import ctypes
from concurrent.futures import ThreadPoolExecutor

import torch


def has_context_inside(index):
    context = ctypes.c_void_p()
    with torch.cuda.device(index):
        ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
    return bool(context)


for index in 1, 0:
    torch.ones(1, device=index)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(has_context_inside, index).result(), (
            f"entering cuda:{index} gave the thread no context, though entering cuda:1 should too"
        )

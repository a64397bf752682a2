# /// script
# dependencies = ["torch", "setuptools"]
#
# [tool.crosswire]
# summary = "An extension with no device guard runs on the current device (which CUDA intends)"
# links = ["https://github.com/pytorch/pytorch/issues/76586"]
# needs = ["cuda-extensions"]
#
# [[tool.crosswire.known]]
# intended = "an extension must hold its own device guard"
# signature = { message = "on cuda:0 with memory of cuda:1", finding = "foreign-launch" }
# ///
import ctypes
import pathlib
import unittest

import torch
from torch.utils import cpp_extension

SOURCE = """
__global__ void double_each(float* x) { x[threadIdx.x] *= 2; }

extern "C" void launch(float* x, int count) {
  double_each<<<1, count>>>(x);
}
"""

if cpp_extension.CUDA_HOME is None or not cpp_extension.is_ninja_available():
    raise unittest.SkipTest("needs nvcc and ninja")
pathlib.Path("twice.cu").write_text(SOURCE)
folder = pathlib.Path.cwd()
cpp_extension.load("twice", "twice.cu", build_directory=str(folder), is_python_module=False)
launch = ctypes.CDLL(str(folder / "twice.so")).launch

# The copy turns any peer access on, and the result is then right. Only the launch check can tell.
x = torch.ones(4, device="cuda:0").to("cuda:1")
torch.cuda.synchronize(1)
launch(ctypes.c_void_p(x.data_ptr()), len(x))
torch.cuda.synchronize(0)
assert x.tolist() == [2] * 4, f"expected twos, got {x.tolist()}"

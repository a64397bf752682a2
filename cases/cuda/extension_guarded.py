# /// script
# dependencies = ["torch", "setuptools"]
#
# [tool.crosswire]
# summary = "An extension with a device guard runs on its tensor's device"
# links = ["https://github.com/pytorch/pytorch/issues/76586"]
# needs = ["cuda-extensions"]
#
# [[tool.crosswire.faults]]
# name = "extension-loses-guard"
# signature = { message = "on cuda:0 with memory of cuda:1", finding = "foreign-launch" }
# ///
import ctypes
import pathlib
import unittest

import torch
from torch.utils import cpp_extension

SOURCE = """
#include <c10/cuda/CUDAGuard.h>

__global__ void double_each(float* x) { x[threadIdx.x] *= 2; }

extern "C" void launch(float* x, int count, int device) {
  const c10::cuda::CUDAGuard guard(static_cast<c10::DeviceIndex>(device));
  double_each<<<1, count>>>(x);
}
"""

if cpp_extension.CUDA_HOME is None or not cpp_extension.is_ninja_available():
    raise unittest.SkipTest("needs nvcc and ninja")
pathlib.Path("twice.cu").write_text(SOURCE)
folder = pathlib.Path.cwd()
cpp_extension.load("twice", "twice.cu", build_directory=str(folder), is_python_module=False)
launch = ctypes.CDLL(str(folder / "twice.so")).launch

x = torch.ones(4, device="cuda:0").to("cuda:1")
launch(ctypes.c_void_p(x.data_ptr()), len(x), x.device.index)
assert x.tolist() == [2] * 4, f"expected twos, got {x.tolist()}"
assert torch.cuda.current_device() == 0, "the guard did not restore the current device"

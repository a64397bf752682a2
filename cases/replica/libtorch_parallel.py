# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "LibTorch's data_parallel makes each replica's device current, as Python's does"
# links = [
#   "https://github.com/pytorch/pytorch/pull/9234",
#   "https://github.com/pytorch/pytorch/issues/56794",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature = { message = "cuda:1 and cuda:0", finding = "cross-device-op" }
# ///
import os
import pathlib
import subprocess
import sys
import unittest

import torch

SOURCE = """
#include <torch/library.h>
#include <torch/nn/cloneable.h>
#include <torch/nn/parallel/data_parallel.h>

struct Shifted : torch::nn::Cloneable<Shifted> {
  explicit Shifted(bool bare) : bare(bare) {}
  void reset() override {}
  at::Tensor forward(at::Tensor x) {
    return x + torch::ones({2}, bare ? at::Device(at::kCUDA) : x.device());
  }
  bool bare;
};

TORCH_LIBRARY(example, library) {
  library.def("shift", [](at::Tensor x, bool bare) {
    return torch::nn::parallel::data_parallel(std::make_shared<Shifted>(bare), x);
  });
}
"""

root = pathlib.Path(torch.__file__).parent
if not (root / "lib/libtorch_cuda.so").exists():
    raise unittest.SkipTest("needs a CUDA build of PyTorch, though no GPU")
# Wheels spread CUDA's headers over several packages.
homes = [os.environ.get("CUDA_HOME", "/usr/local/cuda"), f"{sys.prefix}/targets/x86_64-linux"]
homes += [
    *(path.parent for path in root.parent.glob("nvidia/*/include")),
    root.parent / "triton/backends/nvidia",
]
if not any(pathlib.Path(home, "include/crt").exists() for home in homes):
    raise unittest.SkipTest("needs CUDA's headers")
homes += [root, root / "include/torch/csrc/api"]

command = [
    os.environ.get("CXX", "c++"),
    "-std=c++20",
    "-shared",
    "-fPIC",
    "-xc++",
    "-",
    "-oshift.so",
]
command += [f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"]
command += [
    *(f"-I{home}/include" for home in homes),
    f"-L{root}/lib",
    "-ltorch_cuda",
    "-ltorch_cpu",
]
built = subprocess.run(command, input=SOURCE, text=True, capture_output=True)
if built.returncode != 0:
    raise unittest.SkipTest(f"needs a toolchain that builds it: {built.stderr[-1000:]}")
torch.ops.load_library("shift.so")

x = torch.zeros(2, 2, device="cuda:0")
for bare in False, True:
    result = torch.ops.example.shift(x, bare)
    assert result.tolist() == [[1, 1], [1, 1]], f"expected ones, got {result.tolist()}"

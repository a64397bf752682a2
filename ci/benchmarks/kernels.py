"""Run under `crosswire exec`. What Triton's kernels cost on emulated devices."""

import importlib
import os
import subprocess
import sys
import tempfile
from typing import Any

import table
import torch
from operators import Step, setting
from torch import nn

LIGER = "liger-kernel==0.8.2"


def mend_interpreter(module: Any) -> None:
    """It has no libdevice, and leaves a float argument as Python's."""
    own, tl = importlib.import_module("triton.runtime.interpreter"), module.tl
    convert = own._implicit_cvt

    def as_tensor(value: Any) -> Any:
        if not isinstance(value, float):
            return convert(value)
        return tl.tensor(own.TensorHandle(torch.tensor([value]).numpy(), tl.float32), tl.float32)

    vars(own)["_implicit_cvt"] = as_tensor
    vars(module)["rsqrt"] = lambda value: 1 / tl.sqrt(value)


def liger(name: str, device: str) -> Step:
    module = importlib.import_module(f"liger_kernel.ops.{name}")
    if device == "cpu":
        mend_interpreter(module)
    x = torch.randn(512, 4096, device=device, requires_grad=True)
    if name == "cross_entropy":
        target = torch.randint(4096, (512,), device=device)
        loss = module.LigerCrossEntropyFunction.apply
        return lambda: torch.autograd.grad(loss(x.clone(), target, None)[0], x)
    weight = torch.ones(4096, device=device, requires_grad=True)
    norm = module.LigerRMSNormFunction.apply
    return lambda: torch.autograd.grad(norm(x, weight, 1e-6), [x, weight], x.detach().clone())


def mlp(has_triton: bool) -> Step:
    layers = nn.Linear(32, 64), nn.GELU(), nn.LayerNorm(64), nn.Linear(64, 8), nn.LogSoftmax(1)
    model, x = torch.compile(nn.Sequential(*layers).cuda()), torch.randn(16, 32, device="cuda")
    assert importlib.import_module("torch.utils._triton").has_triton_package() == has_triton
    return lambda: model(x).square().sum().backward()


def first_step_of_mlp(has_triton: bool) -> Step:
    """Each call is of a new function, with caches that are empty."""

    def step() -> None:
        with importlib.import_module("torch._inductor.utils").fresh_inductor_cache():
            torch.compiler.reset()
            mlp(has_triton)()

    return step


def main(folder: str) -> None:
    pip = sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder
    subprocess.run([*pip, LIGER], check=True)
    path = f"{os.environ['PYTHONPATH']}:{folder}"
    sys.path.append(folder)
    ours = setting(PYTHONPATH=path)
    interpreter = setting(PYTHONPATH=path, TRITON_INTERPRET="1")
    table.heading()
    for name, title in ("rms_norm", "RMSNorm"), ("cross_entropy", "cross entropy"):
        table.compare(
            f"Liger's {title}, both passes",
            "Triton's interpreter",
            ours(5, liger, name, "cuda"),
            interpreter(1, liger, name, "cpu"),
            rounds=3,
        )
    # A module of that name which cannot be imported leaves Inductor with its C++ kernels.
    os.mkdir(hidden := os.path.join(folder, "hidden"))
    with open(os.path.join(hidden, "triton.py"), "w") as stand_in:
        stand_in.write("raise ImportError")
    sys.path.insert(0, hidden)
    without = setting(CROSSWIRE_KERNEL_DIR="/dev/null")
    for what, calls, make, rounds in (
        ("A compiled MLP's later steps", 100, mlp, 11),
        ("Its first step", 1, first_step_of_mlp, 1),
    ):
        pair = ours(calls, make, True), without(calls, make, False)
        table.compare(what, "Inductor's C++ kernels", *pair, rounds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)

"""Launches of Triton's kernels. A program's twin is the same, with its lines that end in FIX."""

import sys
import textwrap

import pytest

from driver import ROOT, THIS_PYTHON, check, crosswire, marked_line, run_mine, write_case

pytest.importorskip("triton")

START = """
import torch, triton, triton.language as tl
from torch import cuda

@triton.jit
def bump(x, STEP: tl.constexpr = 1):
    at = tl.arange(0, 2) * STEP
    tl.store(x + at, tl.load(x + at) + 1)
"""
BOTH = "x, far = torch.zeros(4, device=0), torch.zeros(4, device=1)\ncuda.synchronize(0)\n"

# What each crosses through, and what is raised.
CROSSINGS = {
    "no-guard": (
        "memory",
        "ValueError: Pointer argument",
        BOTH + "cuda.set_device(1)  # FIX\nbump[(1,)](far)  # HERE",
    ),
    "with-peer-access": (
        "memory",
        "was launched on cuda:0",
        BOTH + "far.copy_(x)\ncuda.set_device(1)  # FIX\nbump[(1,)](far)  # HERE",
    ),
    "in-the-autotuner": (
        "memory",
        "ValueError: Pointer argument",
        BOTH + "tuned = triton.autotune([triton.Config({'STEP': n}) for n in (1, 2)], [])(bump)\n"
        "cuda.set_device(1)  # FIX\ntuned[(1,)](far)  # HERE",
    ),
    "a-kept-kernel": (
        "module",
        "invalid resource handle",
        BOTH + "kept = bump[(1,)](x)\ncuda.set_device(1)\nkept = bump[(1,)](far)  # FIX\n"
        "kept[(1, 1, 1)](far, *[1] * (len(kept.src.signature) - 1))  # HERE",
    ),
    "another-devices-stream": (
        "stream",
        "invalid resource handle",
        BOTH + "kept, side = bump[(1,)](x), cuda.Stream(1)\nside = cuda.current_stream(0)  # FIX\n"
        "kept[(1, 1, 1)](x, *[1] * (len(kept.src.signature) - 1), stream=side.cuda_stream)  # HERE",
    ),
}

RACES = {
    "written": BOTH + "with cuda.stream(side := cuda.Stream()): bump[(1,)](x)  # FIRST\n"
    "side.synchronize()  # FIX\nx[1] * 2  # HERE",
    "written-with-gaps": BOTH + "x[2].add_(1)  # FIRST\ncuda.synchronize()  # FIX\n"
    "with cuda.stream(cuda.Stream()): bump[(1,)](x, 2)  # HERE",
    "pinned": "host = torch.zeros(2).pin_memory()\nbump[(1,)](host)  # FIRST\n"
    "cuda.synchronize()  # FIX\nhost.tolist()  # HERE",
}

CLEAN = {
    "bytes-that-it-skipped": BOTH
    + "with cuda.stream(cuda.Stream()): bump[(1,)](x, 2)\nx[1::2].add_(1)",
    # PyTorch goes back to a device only if that has a context, so the driver is still on cuda:1.
    "device-zero-never-used": "far = torch.zeros(4, device=1)\nbump[(1,)](far)\nassert far[0] == 1",
}


def write(folder, name, body):
    write_case(folder, name, START + textwrap.dedent(body))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("triton")


@pytest.fixture(scope="module")
def outcome(folder):
    for name, body in (RACES | {name: row[2] for name, row in CROSSINGS.items()}).items():
        write(folder, name, "\n".join(line for line in body.splitlines() if "# FIX" not in line))
        write(folder, f"{name}-twin", body)
    for name, body in CLEAN.items():
        write(folder, name, body)
    write(folder, "on-the-cpu", "bump[(1,)](torch.zeros(2))")
    return run_mine(folder)


@pytest.mark.parametrize("name", CROSSINGS)
def test_a_foreign_launch_has_its_line_and_its_twin_passes(outcome, folder, name):
    through, error, _ = CROSSINGS[name]
    (finding,) = outcome.findings(name)
    facts = [finding[fact] for fact in ("kind", "kernel", "through", "location")]
    assert facts == ["foreign-launch", "bump", through, marked_line(folder, name, "HERE")]
    assert error in outcome[name]["message"]
    assert outcome[f"{name}-twin"]["verdict"] == "pass", outcome[f"{name}-twin"]["message"]


@pytest.mark.parametrize("name", RACES)
def test_a_race_with_a_kernel_has_both_its_lines_and_its_twin_passes(outcome, folder, name):
    (race,) = outcome.findings(name)
    lines = [marked_line(folder, name, marker) for marker in ("FIRST", "HERE")]
    assert [race["kind"], race["earlier"]["location"], race["location"]] == ["stream-race", *lines]
    assert outcome[f"{name}-twin"]["verdict"] == "pass", outcome[f"{name}-twin"]["message"]


@pytest.mark.parametrize("name", CLEAN)
def test_nothing_is_found_in(outcome, name):
    assert outcome[name]["verdict"] == "pass", outcome[name]["message"]


def test_a_cpu_tensor_is_refused_in_tritons_words(outcome):
    assert "cannot be accessed from Triton (cpu tensor?)" in outcome["on-the-cpu"]["message"]


@pytest.mark.parametrize(
    ("program", "table"), [("generated_kernels", "kernel_values"), ("launch_rules", "launch_rules")]
)
def test_the_emulator_does_what_a_gpu_did(program, table):
    command = sys.executable, ROOT / f"ci/tests/programs/{program}.py", "compare"
    done = crosswire("exec", *THIS_PYTHON, "--", *command, ROOT / f"fixtures/emulated/{table}.tsv")
    assert done.returncode == 0, done.stdout + done.stderr


def test_tritons_interpreter_cannot_give_a_pass(tmp_path):
    interpret = "import os\nos.environ['TRITON_INTERPRET'] = '1'\n"
    (tmp_path / "s.py").write_text(interpret + START + BOTH + "bump[(1,)](far)")
    outcome = check(tmp_path, "s.py")
    assert (outcome.status, "unset TRITON_INTERPRET" in outcome.console) == (125, True)


def test_without_triton_inductor_has_cpp_kernels_whose_launches_are_checked(tmp_path):
    (tmp_path / "s.py").write_text(
        "import sys\nsys.modules['triton'] = None\nimport torch\n"
        "graph = torch.fx.symbolic_trace(lambda x: (x + 1,))\n"
        "compiled = torch._inductor.compile(graph, [torch.ones(2, device=0)])\n"
        "far = torch.ones(2, device=1)\ntorch.cuda.synchronize(1)\n"
        "assert compiled(far)[0].tolist() == [2, 2]\n"
    )
    (launch,) = check(tmp_path, "s.py").findings("s.py")
    assert (launch["kind"], launch["kernel"][:4]) == ("foreign-launch", "cpp_")


def test_without_triton_a_graph_that_has_no_cpp_kernel_is_a_gap(tmp_path):
    (tmp_path / "s.py").write_text(
        "import sys\nsys.modules['triton'] = None\n"
        "import torch, torch._inductor.codegen.cpp as cpp\n"
        "del cpp.CppScheduling.codegen_node  # As if the release had changed.\n"
        "torch.compile(lambda x: x + 1)(torch.ones(2, device='cuda:1'))"
    )
    outcome = check(tmp_path, "s.py")
    assert (outcome.status, "lacks a C++ kernel for this graph" in outcome.console) == (125, True)

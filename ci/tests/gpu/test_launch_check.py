"""Planted launches are flagged, and correct programs are not. It needs a GPU, and nvcc."""

import pathlib
import subprocess

import pytest

from driver import marked_line, run_mine, write_case

SOURCE = pathlib.Path(__file__).with_name("kernels.cu")
BUILDS = {
    "shared": ["-cudart", "shared"],
    "static": ["-cudart", "static", "--default-stream", "per-thread"],
}

SET_UP = """
import ctypes, os, torch
folder = os.path.dirname(os.path.dirname(__file__))
shared, static = (ctypes.CDLL(f"{folder}/{name}.so") for name in ("shared", "static"))
ours = torch.ones(4, device="cuda:0")
x = ours.to("cuda:1")
torch.cuda.synchronize(1)
def at(tensor): return ctypes.c_void_p(tensor.data_ptr())
"""

TWICE = "void twice<float>(float*)"
# The call, and the kernel that it gets wrong.
PLANTED = {
    "runtime": ("shared.plain(at(x), None)", TWICE),
    "static-runtime": ("static.plain(at(x), None)", TWICE),
    "extended": ("shared.extended(at(x))", TWICE),
    "cooperative": ("shared.cooperative(at(x))", TWICE),
    "structure": ("shared.in_structure(at(x))", "twice_view(View)"),
    "mixed": ("shared.mixed(at(ours), at(x))", "add_to(float*, float const*)"),
    "stream": ("shared.plain(at(x), ctypes.c_void_p(torch.cuda.Stream(1).cuda_stream))", TWICE),
    "static-stream": (
        "static.plain(at(x), ctypes.c_void_p(torch.cuda.Stream(1).cuda_stream))",
        TWICE,
    ),
    "expandable": ("shared.plain(at(x), None)", TWICE),
}
EXPANDABLE = 'env = { PYTORCH_CUDA_ALLOC_CONF = "expandable_segments:True" }'

NATIVE_THREAD = """
libc, thread = ctypes.CDLL(None), ctypes.c_ulong()
libc.pthread_create(ctypes.byref(thread), None, shared.from_thread, at(x))
libc.pthread_join(thread, None)
"""

TRAINING = """
import torch
from torch import nn
layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout()]
encoder = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
model = nn.Sequential(*layers, nn.Flatten(2), encoder, nn.Flatten(), nn.Linear(128, 4)).cuda()
parallel = nn.DataParallel(model, output_device=1)
for options in {"foreach": True}, {"fused": True}:
    optimiser = torch.optim.AdamW(model.parameters(), **options)
    for step in range(10):
        with torch.autocast("cuda", enabled=step % 2 == 1):
            output = parallel(torch.randn(16, 3, 10, 10))
            loss = nn.functional.cross_entropy(output, torch.randint(4, (16,), device=1))
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
assert loss.isfinite()
"""

COPIES = """
z = torch.randn(8, 8, dtype=torch.complex64, device="cuda:1")
for source in z.t(), z.conj(), z.conj().imag, z.real, z.real.half().t():
    for dtype in source.dtype, torch.complex128:
        copy = torch.empty(8, 8, dtype=dtype, device="cuda:0").copy_(source)
        assert torch.equal(copy.cpu(), source.cpu().to(dtype))
"""

# The driver runs a kernel that has no context on the device of its stream.
DIRECT = """
driver = ctypes.CDLL("libcuda.so.1")
library, kernel, device = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_int()
ptx = b".version 7.0\\n.target sm_50\\n.address_size 64\\n.visible .entry idle() { ret; }"
assert driver.cuLibraryLoadData(ctypes.byref(library), ptx, None, None, 0, None, None, 0) == 0
assert driver.cuLibraryGetKernel(ctypes.byref(kernel), library, b"idle") == 0
stream = ctypes.c_void_p(torch.cuda.Stream(1).cuda_stream)
assert driver.cuStreamGetDevice(stream, ctypes.byref(device)) == 0 and device.value == 1
assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, None, None) == 0
"""
OWN_SELECTION = """
static.choose.restype = ctypes.c_char_p
assert (error := static.choose(1)) == b"no error", error
"""

CORRECT = {
    "direct": SET_UP + DIRECT,
    "guarded": SET_UP + "with torch.cuda.device(1): assert static.plain(at(x), None) == 0",
    "peer": SET_UP + "shared.enable_peer(1)\nassert shared.mixed(at(ours), at(x)) == 0",
    "copies": SET_UP + COPIES,
    "training": TRAINING,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launches")
    for name, flags in BUILDS.items():
        library = ["-g", "-shared", "-Xcompiler", "-fPIC", "-o", folder / f"{name}.so"]
        subprocess.run(["nvcc", "-arch=native", *flags, *library, SOURCE], check=True)
    for name, (call, _) in PLANTED.items():
        header = EXPANDABLE if name == "expandable" else ""
        write_case(folder, name, f"{SET_UP}print({call})  # here\n", header)
    for name, body in CORRECT.items():
        write_case(folder, name, body)
    write_case(folder, "native-thread", SET_UP + NATIVE_THREAD)
    write_case(folder, "allowed", SET_UP + PLANTED["mixed"][0], 'allow_kernels = ["add_to"]')
    write_case(folder, "allowed-by-flag", SET_UP + "shared.by_flag(at(x))")
    write_case(folder, "static-selection", SET_UP + OWN_SELECTION)
    write_case(folder, "stray", "import torch\ntorch.cuda.mem_get_info(1)  # here")
    return folder


@pytest.fixture(scope="module")
def outcome(folder):
    return run_mine(folder, "--devices", "split", "--allow-kernel", "*flag")


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_launch_fails_with_its_kernel_devices_and_line(folder, outcome, name):
    assert outcome[name]["verdict"] == "fail", outcome[name]["output"]
    (finding,) = outcome.findings(name)
    assert [finding[fact] for fact in ("kind", "kernel", "actual", "expected", "location")] == [
        "foreign-launch",
        PLANTED[name][1],
        "cuda:0",
        "cuda:1",
        marked_line(folder, name, "# here"),
    ]


def test_a_launch_with_no_python_above_it_has_its_cpp_line(outcome):
    (number,) = [n for n, line in enumerate(SOURCE.open(), 1) if "no Python above" in line]
    assert outcome.findings("native-thread")[0]["location"] == f"{SOURCE}:{number}"


@pytest.mark.parametrize("name", [*CORRECT, "allowed", "allowed-by-flag"])
def test_a_correct_program_has_no_finding(outcome, name):
    assert (outcome[name]["verdict"], outcome[name]["findings"]) == ("pass", []), outcome[name]


def test_a_stray_context_has_the_call_that_made_it(folder, outcome):
    (note,) = outcome.findings("stray", "note")
    assert [note[fact] for fact in ("kind", "actual", "call", "location")] == [
        "stray-context",
        "cuda:1",
        "torch.cuda.memory.mem_get_info",
        marked_line(folder, "stray", "# here"),
    ]


def test_without_peer_access_a_launch_is_flagged_all_the_same(folder, tmp_path):
    body = SET_UP + "assert not torch.cuda.can_device_access_peer(0, 1)\n" + PLANTED["runtime"][0]
    write_case(tmp_path, "no-peer", body)
    for name in BUILDS:
        (tmp_path / f"{name}.so").symlink_to(folder / f"{name}.so")
    outcome = run_mine(tmp_path, "--devices", "split", "--peer-access", "off", "--count", 8)
    assert outcome["no-peer"]["message"] == outcome.findings("no-peer")[0]["message"]


def test_a_static_runtimes_own_choice_of_device_is_a_gap(outcome):
    result = outcome["static-selection"]
    assert (result["verdict"], "linked statically" in result["message"]) == ("skip", True), result

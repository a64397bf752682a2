"""One table of programs, through every way of running one. They must all agree."""

import concurrent.futures
import os
import re
import subprocess
import sys
import textwrap

import pytest

from driver import CROSSWIRE, ROOT, THIS_PYTHON, crosswire, run_mine, run_pytest, write_case

PROGRAM = """\
import contextlib, multiprocessing, subprocess, sys, threading, unittest
import torch

def gap():
    with contextlib.suppress(Exception):
        torch.cuda.utilization()

def stale_graph():
    make = torch.compile(lambda: torch.randn(2, device="cuda").cpu())
    for index in 0, 1:
        with torch.cuda.device(index):
            make()

def child(code):
    return subprocess.run([sys.executable, "-c", "import torch; torch.ones(1, device=1); " + code])

class Test(unittest.TestCase):
    def test_0_passes(self):
        torch.ones(1, device="cuda:0")

    def test_1(self):
{body}

if __name__ == "__main__":
    unittest.main()
"""

# The body of a test, and the exit code. Only the probes can see the last two, and `exec` has none.
SCENARIOS = {
    "passes": ("torch.ones(1, device='cuda:1')", 0),
    "fails": ("assert torch.ones(1, device='cuda').device.index == 1", 1),
    "thread-fails": (
        "thread = threading.Thread(target=lambda: 1 / 0)\nthread.start()\nthread.join()",
        1,
    ),
    "child-dies-unseen": ("child('assert False')", 1),
    "child-dies-as-expected": ("assert child('assert False').returncode == 1", 0),
    "fails-then-gap": ("self.addCleanup(gap)\nassert False", 1),
    "skips-for-devices": ("if torch.cuda.device_count() < 4:\n    self.skipTest('not here')", 125),
    "skips-otherwise": ("self.skipTest('needs scipy')", 0),
    "finding-then-gap": ("stale_graph()\ngap()", 1),
    "blind-probe": (
        "import crosswire_site.compat\n"
        "del crosswire_site.compat.guard_checker  # As if the release had changed.\n"
        "torch.compile(lambda x: x + 1, backend='eager')(torch.ones(1, device=1))",
        125,
    ),
}
NEED_PROBES = "finding-then-gap", "blind-probe"
# Under pytest a gap skips one test, so these have no other.
ALONE = {
    "gap-then-fails": ("gap()\nassert False", 125),
    "absent-code-caught": (
        "with contextlib.suppress(Exception):\n    torch._utils._dummy_type('CompiledOut')()",
        125,
    ),
}
EXPECTED = {name: code for name, (_, code) in (SCENARIOS | ALONE).items()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenarios")
    for name, (body, _) in (SCENARIOS | ALONE).items():
        text = PROGRAM.format(body=textwrap.indent(body, " " * 8))
        write_case(folder, name, text.replace("test_0_passes", "unused") if name in ALONE else text)
    return folder


def codes(run_one, names=EXPECTED):
    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        return dict(zip(names, (done.returncode for done in pool.map(run_one, names)), strict=True))


def test_run(folder):
    results = run_mine(folder).report["results"]
    code_of = {"pass": 0, "fail": 1, "skip": 125}
    assert {one["case"][5:]: code_of.get(one["verdict"]) for one in results} == EXPECTED


def test_check(folder):
    assert (
        codes(lambda name: crosswire("check", *THIS_PYTHON, folder / f"mine/{name}.py")) == EXPECTED
    )


def test_exec(folder):
    seen = {name: code for name, code in EXPECTED.items() if name not in NEED_PROBES}
    command = "exec", *THIS_PYTHON, "--", "python"
    assert codes(lambda name: crosswire(*command, folder / f"mine/{name}.py"), seen) == seen


def test_pytest(folder):
    assert codes(lambda name: run_pytest(folder, "--crosswire", f"mine/{name}.py")) == EXPECTED


def test_the_cmake_helper(folder):
    tests = "\n".join(
        f"crosswire_add_test(NAME {name} COMMAND mine/{name}.py)" for name in EXPECTED
    )
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(scenarios NONE)\nenable_testing()\n"
        f'include("{ROOT}/ci/crosswire.cmake")\n{tests}\n'
        "crosswire_add_test(NAME four DEVICES 4 COMMAND mine/passes.py)"
    )
    cmake = os.environ.get("CMAKE_UNDER_TEST", "cmake")
    options = f"-DCROSSWIRE_COMMAND={CROSSWIRE}", f"-DCROSSWIRE_PYTHON={sys.executable}"
    subprocess.run([cmake, "-S", folder, "-B", folder / "build", *options], check=True)
    ctest = [cmake.removesuffix("cmake") + "ctest", "--test-dir", folder / "build"]
    output = subprocess.run([*ctest, "-j2", "-E", "four"], capture_output=True, text=True).stdout
    results = dict(re.findall(r"Test +#\d+: ([\w-]+) \.+[ *]+(\w+)", output))
    code_of = {"Passed": 0, "Failed": 1, "Skipped": 125}
    assert {name: code_of.get(results[name]) for name in EXPECTED} == EXPECTED, output

    # CTest does not run a test that asks for more GPUs than there are, so this one asks for one.
    listing = subprocess.check_output([*ctest, "--show-only=json-v1", "-R", "four"], text=True)
    assert listing.count('".type" : "gpus"') == 1


@pytest.mark.parametrize("command", ["check", "exec"])
@pytest.mark.parametrize(
    ("tests", "code"),
    [("", 0), ("*Early:*Gap", 1), ("*Gap:*Late", 125), ("*Late", 1), ("*Devices", 125)],
)
def test_a_googletest_program(command, tests, code):
    program = os.environ["GOOGLETEST_SAMPLE"], f"--gtest_filter=*Passes:{tests}"
    done = crosswire(command, *THIS_PYTHON, "--", *program)
    assert done.returncode == code, done.stdout + done.stderr

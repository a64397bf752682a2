"""What a script does, and the verdict that it gets. One run holds them all: each is isolated."""

import os
import subprocess

import pytest

from driver import CROSSWIRE, THIS_PYTHON, is_alive, marked_line, run_mine, write_case

KNOWN = 'known = [{ versions = ">=2.3", signature.message = "the old bug" }]'
CHILD = "import subprocess, sys\nsubprocess.run([sys.executable, '-c', {!r}], check=True)"
GAP = "import torch\ntorch.cuda.utilization()"

# The script, its header, the verdict and a part of the message.
SCRIPTS = {
    "passes": ("import torch\nassert torch.cuda.device_count() == 2", "", "pass", ""),
    "asserts": ("x = 1\nassert x == 2, 'not two'  # here", "", "fail", "not two"),
    "known": ("assert False, 'the old bug'", KNOWN, "known", "the old bug"),
    "known-otherwise": ("assert False, 'a new bug'", KNOWN, "fail", "a new bug"),
    "fixed": ("pass", KNOWN, "fixed", ""),
    "segfaults": ("import ctypes\nctypes.string_at(0)", KNOWN, "error", "signal 11"),
    "hangs": (
        "import signal, time\nsignal.signal(signal.SIGTERM, signal.SIG_IGN)\ntime.sleep(999)",
        "timeout = 1",
        "error",
        "timed out after 1 s",
    ),
    "kills-its-group": ("import os\nos.killpg(0, 9)", "", "error", "signal 9"),
    "kills-its-parent": (
        "import os, time\nos.kill(os.getppid(), 9)\ntime.sleep(999)",
        "",
        "error",
        "was killed",
    ),
    "exits-early": ("import sys\nsys.exit(0)\nassert False", "", "error", "before the end"),
    "exits-hard": ("import os\nos._exit(0)", "", "error", "before the end"),
    "exits-last": ("import sys\nsys.exit(0)", "", "pass", ""),
    "exits-three": ("import sys\nsys.exit(3)", "", "fail", "SystemExit: 3"),
    "bad-syntax": ("def (", "", "error", "SyntaxError"),
    "bad-name": ("tourch.ones(1)", "", "error", "NameError"),
    "bad-import": ("import no_such_module", "", "error", "ModuleNotFoundError"),
    "bad-header": ("pass", "devics = 2", "error", "bad-header.py:4: unknown key `devics`"),
    "reads-stdin": ("import sys\nassert sys.stdin.read() == ''", "", "pass", ""),
    "thread-fails": (
        "import threading\nthreading.Thread(target=lambda: 1 / 0).start()",
        "",
        "fail",
        "ZeroDivisionError",
    ),
    "child-fails": (CHILD.format("assert False, 'in the child'"), "", "fail", "in the child"),
    "child-crashes": (CHILD.format("import os; os.abort()"), "", "error", "signal 6"),
    "gap": (GAP, KNOWN, "skip", "lacks NVML's figures"),
    "broken-package": (
        "import os, sys\nos.mkdir('site-packages')\nsys.path.append('site-packages')\n"
        "with open('site-packages/old.py', 'w') as file:\n    file.write('int.gone')\n"
        "import old",
        "",
        "skip",
        "cannot be imported: AttributeError",
    ),
    "gap-caught": (
        "import torch\ntry:\n    torch.cuda.utilization(torch.ones(1).cuda().device)\n"
        "except Exception:\n    pass",
        "",
        "skip",
        "lacks",
    ),
    "gap-in-child": (CHILD.format(GAP), "", "skip", "lacks"),
    "skips-itself": ("import unittest\nraise unittest.SkipTest('no way')", "", "skip", "no way"),
    "skips-a-unit-test": (
        "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
        "    def test_b(self): self.skipTest('needs 4 GPUs')\nunittest.main()",
        "",
        "skip",
        "needs 4 GPUs",
    ),
    "known-to-hang": (
        "import time\ntime.sleep(999)",
        'timeout = 1\nknown = [{ versions = ">=2.3", signature.message = "timed out" }]',
        "known",
        "timed out",
    ),
    "needs-a-capability": ("pass", 'needs = ["cuda-extensions"]', "skip", "for a CUDA extension"),
    "sets-a-variable-that-imports-read": (
        "import os\nos.environ['TORCHINDUCTOR_FORCE_DISABLE_CACHES'] = '1'\n"
        "import torch._inductor.config as c\nassert c.force_disable_caches",
        "",
        "pass",
        "",
    ),
    "needs-devices": ("pass", "devices = 3", "skip", "--count 3"),
    "environment": (
        "import torch._inductor.config as c\nassert c.force_disable_caches",
        'env = { TORCHINDUCTOR_FORCE_DISABLE_CACHES = "1" }',
        "pass",
        "",
    ),
    "no-stray-environment": (
        "import torch._inductor.config as c\nassert not c.force_disable_caches",
        "",
        "pass",
        "",
    ),
    "floods": (
        "import os\nfor _ in range(200):\n    os.write(1, b'x' * 2**20)\n"
        "os.write(1, b'\\xff\\0\\x1b[2J the end')\nassert False, '<b>\\x1b[31m\\udcff'",
        "",
        "fail",
        "<b>\x1b[31m",
    ),
}

DAEMON = """
import os, pathlib, subprocess
daemon = subprocess.Popen(["sleep", "999"], start_new_session=True)
pathlib.Path(__file__).with_name("daemon").write_text(str(daemon.pid))
"""

ISOLATED = """
import gc, os, pathlib, sys, torch
assert gc.isenabled()
assert not torch.cuda.is_initialized() and not hasattr(torch, "left_behind")
assert os.getpgid(0) == os.getpid() and os.listdir() == []
assert sys.executable == {python!r} and sys.argv == [__file__] and __name__ == "__main__"
torch.left_behind = pathlib.Path("file").touch()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("it's é")


@pytest.fixture(scope="module")
def run(folder):
    for name, (body, header, _, _) in SCRIPTS.items():
        write_case(folder, name, body, header)
    write_case(folder, "daemon", DAEMON)
    for name in "isolated-a", "isolated-b":
        write_case(folder, name, ISOLATED.format(python=THIS_PYTHON[1]))
    needy = write_case(folder, "needs-package", "pass")
    needy.write_text(needy.read_text().replace("# [", '# dependencies = ["no-such"]\n# ['))
    stray = {
        "PYTHONOPTIMIZE": "1",
        "CUDA_VISIBLE_DEVICES": "",
        "TORCHINDUCTOR_FORCE_DISABLE_CACHES": "1",
    }
    return run_mine(folder, "--count", 2, env=os.environ | stray, input="typed")


@pytest.mark.parametrize("name", SCRIPTS)
def test_verdict(run, name):
    _, _, verdict, message = SCRIPTS[name]
    assert run[name]["verdict"] == verdict, run[name]
    assert message in (run[name]["message"] or "")


def test_a_missing_dependency_is_a_skip(run):
    assert run["needs-package"]["verdict"] == "skip"
    assert run["needs-package"]["message"] == "needs no-such, which is not installed"


def test_cases_share_no_state(run):
    assert [run[name]["message"] for name in ("isolated-a", "isolated-b")] == [None, None]


def test_a_daemon_does_not_outlive_its_case(run, folder):
    assert run["daemon"]["verdict"] == "pass"
    assert not is_alive(int((folder / "mine/daemon").read_text()))


def test_the_report_has_the_contracts_fields(run, folder):
    assert run.status == 1
    assert {"schema": 1, "provider": "emulated", "devices": 2}.items() <= run.report.items()
    assert {"fault": None, "findings": []}.items() <= run["passes"].items()
    assert run["hangs"]["seconds"] >= 1
    assert run["asserts"]["location"] == marked_line(folder, "asserts", "# here")
    assert sum(run.report["summary"].values()) == len(run.report["results"])


def test_output_is_bounded_and_stays_text(run):
    assert len(run["floods"]["output"]) <= 16 * 1024
    assert run["floods"]["output"].count("the end") >= 1
    assert "\x1b" not in run.console
    assert "x" * 500 not in run.console


def test_the_rerun_command_works_in_a_shell(run):
    rerun = run["asserts"]["rerun"].replace("crosswire", '"$0"', 1)
    done = subprocess.run(["bash", "-c", rerun, CROSSWIRE], capture_output=True, text=True)
    assert done.returncode == 1
    assert "FAIL   mine/asserts" in done.stdout
    assert "\n0 skip, 1 fail" in done.stdout

"""`check`: any script, unchanged, with the probes on."""

import json
import os
import signal
import subprocess
import textwrap

import pytest

from driver import CROSSWIRE, THIS_PYTHON, check, crosswire, is_alive, run, wait_until

SILENTLY_WRONG = """\
import os, sys, torch
assert sys.argv[1:] == ['a "b"', "--json"] and os.environ["TORCH_OF_THE_CALLER"] == "1"
make = torch.compile(lambda: torch.randn(2, device="cuda"), backend="inductor")
for index in 0, 1:
    with torch.cuda.device(index):
        print("made on", make().device)
sys.exit(0)
print("not reached")
"""

# Starts no CUDA, and so saves an import of PyTorch.
PLAIN = "import os, sys\n"


def script(folder, text, name="repro.py"):
    (folder / name).write_text(textwrap.dedent(text))
    return name


def test_a_silently_wrong_device_fails_and_can_be_saved_as_a_case(tmp_path):
    name = script(tmp_path, SILENTLY_WRONG)
    variables = os.environ | {"TORCH_OF_THE_CALLER": "1"}
    outcome = check(
        tmp_path, "--confirm", "--save", "mine/bare-cuda", name, 'a "b"', "--json", env=variables
    )
    (finding,) = outcome.findings(name)
    assert (outcome.status, finding["kind"]) == (1, "guard-missing")
    assert finding["location"] == outcome[name]["location"] == f"{tmp_path}/repro.py:3"
    assert outcome.console.startswith("made on cuda:0\nmade on cuda:0\n")
    assert "devices used: cuda:0; graphs compiled: 1; error findings: 1" in outcome.console
    assert "there it is a `known`" in outcome.console

    saved = (tmp_path / "crosswire_cases/mine/bare_cuda.py").read_text()
    assert saved.endswith(SILENTLY_WRONG) and 'TORCH_OF_THE_CALLER = "1"' in saved
    again = crosswire("check", "--save", "mine/bare-cuda", name, cwd=tmp_path)
    assert (again.returncode, "choose another id" in again.stderr) == (2, True)


def test_recompiles_copies_and_pipelines_are_no_error(tmp_path):
    name = script(
        tmp_path,
        """
        import torch
        def stages(x):
            return (x * 2).to("cuda:2") + 1, torch.ones(2, device="cuda:0")
        compiled = torch.compile(stages)
        for device in "cuda:0", "cuda:1":
            result, _ = compiled(torch.ones(2, device=device))
            assert result.device.index == 2 and result.tolist() == [3, 3]
        """,
    )
    outcome = check(tmp_path, "--count", 4, name)
    assert (outcome.status, outcome.findings(name)) == (0, [])
    assert outcome[name]["devices_used"] == ["cuda:0", "cuda:1", "cuda:2"]
    assert outcome[name]["graphs"] == 2


def test_a_generated_kernel_with_another_devices_tensor_is_a_foreign_launch(tmp_path):
    name = script(
        tmp_path,
        """\
        import torch
        graph = torch.fx.symbolic_trace(lambda x: (x + 1,))
        compiled = torch._inductor.compile(graph, [torch.ones(2, device="cuda:0")])
        compiled(torch.ones(2, device="cuda:1"))
        """,
    )
    outcome = check(tmp_path, name)
    (launch,) = outcome.findings(name)
    assert (outcome.status, launch["kind"], launch["parameter"]) == (1, "foreign-launch", 0)
    assert (launch["expected"], launch["actual"]) == ("cuda:1", "cuda:0")
    assert launch["location"] == f"{tmp_path}/repro.py:4"


MIXES = 'import torch\ntorch.ones(1, device="cuda:0") + torch.ones(1, device="cuda:1")\n'


def test_a_childs_error_counts_though_its_parent_ignores_it(tmp_path):
    script(tmp_path, MIXES, "child.py")
    script(tmp_path, "import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'])", "m.py")
    outcome = check(tmp_path, "-m", "m")
    finding, unseen = outcome.findings("-m m")
    assert unseen["kind"] == "process-failed"
    assert (outcome.status, finding["kind"]) == (1, "cross-device-op")
    assert finding["location"] == f"{tmp_path}/child.py:2"


def test_an_error_that_fails_a_unit_test_was_not_caught(tmp_path):
    body = textwrap.indent(MIXES, " " * 8)
    name = script(
        tmp_path,
        f"import unittest\nclass T(unittest.TestCase):\n    def test(self):\n{body}unittest.main()",
    )
    outcome = check(tmp_path, name)
    assert [finding["kind"] for finding in outcome.findings(name)] == ["cross-device-op"]
    assert outcome[name]["location"] == f"{tmp_path}/repro.py:5"


def test_a_gap_is_named_and_judges_nothing_even_if_it_is_caught(tmp_path):
    caught = "import torch\ntry:\n    torch.cuda.utilization()\nexcept Exception:\n    pass\n"
    outcome = check(tmp_path, "--save", "gap", script(tmp_path, caught + MIXES))
    assert (outcome.status, outcome["repro.py"]["findings"]) == (125, [])
    assert "lacks NVML's figures" in outcome.console and "not saved" in outcome.console


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("assert torch.cuda.device_count() == 2", 0),
        ("if torch.cuda.device_count() < 8:\n    sys.exit(0)\ntorch.ones(1, device='cuda:7')", 125),
    ],
)
def test_a_script_that_skips_itself_is_not_a_pass(tmp_path, body, status):
    outcome = check(tmp_path, script(tmp_path, "import sys, torch\n" + body))
    assert (outcome.status, "devices used: none" in outcome.console) == (status, True)


@pytest.mark.parametrize(
    ("body", "verdict", "message"),
    [
        ("pass", "skip", "never started CUDA"),
        ("sys.exit(3)", "fail", "exited with status 3"),
        ("raise ValueError('mine')", "fail", "ValueError: mine"),
        ("os.abort()", "error", "crashed with signal 6"),
        ("import time; time.sleep(600)", "error", "timed out"),
    ],
)
def test_how_a_script_ends(tmp_path, body, verdict, message):
    limit = ["--timeout", 1] if "sleep" in body else []
    outcome = check(tmp_path, *limit, script(tmp_path, PLAIN + body))
    assert outcome.status == (125 if verdict == "skip" else 1)
    assert outcome["repro.py"]["verdict"] == verdict and message in outcome["repro.py"]["message"]


def test_it_has_the_callers_streams_and_folder_but_caches_of_its_own(tmp_path):
    name = script(
        tmp_path,
        PLAIN
        + "print(input(), os.getcwd(), os.environ['TORCHINDUCTOR_CACHE_DIR'] == 'theirs')\n"
        + "print('to the errors', file=sys.stderr)",
    )
    variables = os.environ | {"TORCHINDUCTOR_CACHE_DIR": "theirs"}
    done = crosswire("check", *THIS_PYTHON, name, cwd=tmp_path, input="typed\n", env=variables)
    assert done.stdout.startswith(f"typed {tmp_path} False\n")
    assert "to the errors" in done.stderr and "to the errors" not in done.stdout


def test_an_interrupt_ends_the_script(tmp_path):
    name = script(tmp_path, PLAIN + "import time; print(os.getpid()); time.sleep(600)")
    command = [CROSSWIRE, "check", *THIS_PYTHON, name]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        pid = int(process.stdout.readline())
        process.terminate()
        assert "interrupted" in process.stdout.read()
    assert process.returncode == -15
    wait_until(lambda: not is_alive(pid))


def test_a_header_for_other_tools_is_kept_and_a_case_that_cannot_stand_alone_is_flagged(tmp_path):
    script(tmp_path, "", "neighbour.py")
    header = (
        "# /// script\n# dependencies = [\"numpy; os_name == 'posix'\"]\n# tool.x.y = 1\n# ///\n"
    )
    name = script(tmp_path, f"#!/usr/bin/python\n{header}import neighbour\nraise ValueError('no')")
    outcome = check(tmp_path, "--confirm", "--save", "kept", "--cases", "all mine", name)
    assert "No module named 'neighbour'" in outcome.console and "edit it first" in outcome.console
    saved = (tmp_path / "all mine/kept.py").read_text()
    assert saved.startswith("#!/usr/bin/python\n# /// script\n")
    assert "os_name == 'posix'" in saved and "y = 1" in saved
    script(tmp_path / "all mine", "", "neighbour.py")
    again = run(tmp_path, "kept", "--cases", tmp_path / "all mine", *THIS_PYTHON)
    assert again["kept"]["verdict"] == "known"


def test_a_dependency_is_not_installed_into_the_users_environment(tmp_path):
    name = script(tmp_path, '# /// script\n# dependencies = ["not-here"]\n# ///\n')
    outcome = check(tmp_path, name)
    assert (outcome.status, outcome[name]["message"]) == (
        125,
        "needs not-here, which is not installed",
    )


def test_memory_sets_each_devices_size(tmp_path):
    name = script(tmp_path, "import torch\nprint(torch.cuda.mem_get_info(1))")
    outcome = check(tmp_path, "--memory", "3MB", name)
    assert outcome.console.startswith(f"({3 << 20}, {3 << 20})")
    assert f"--memory {3 << 20}" in json.dumps(outcome.report)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "name a script"),
        (["-m"], "name a script"),
        (["absent.py"], "there is no file absent.py"),
        (["--cuont", "2", "ok.py"], "--cuont"),
        (["--memory", "lots", "ok.py"], "--memory"),
        (["--save", "../up", "ok.py"], "takes an id"),
        (["--save", "cache/fake-tensor", "ok.py"], "choose another id"),
        (["--save", "x", "-m", "ok"], "needs a script"),
        (["--save", "x", "ok.py", "\udcff"], "do not fit a header"),
        (["--cases", "x", "ok.py"], "--save"),
        (["broken.py"], "broken.py:2"),
        (["--json", "ok.py", "ok.py"], "would overwrite"),
        (["--json", "-", "ok.py"], "/dev/stdout"),
        (["--json", "/proc/report.json", "ok.py"], "cannot write in /proc"),
        (["--json", "ok.py/report.json", "ok.py"], "cannot write in"),
        (["torchrun", "ok.py"], "put -- before a command"),
    ],
)
def test_wrong_usage(tmp_path, arguments, cause):
    script(tmp_path, "", "ok.py")
    script(tmp_path, "# /// script\n# dependencies = 3\n# ///\n", "broken.py")
    done = crosswire("check", *arguments, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


STALE_GRAPH = """\
import time, torch
make = torch.compile(lambda: torch.randn(2, device="cuda"))
for index in 0, 1:
    with torch.cuda.device(index):
        make()
print("sleeping")
time.sleep(600)
"""


def test_an_interrupt_keeps_what_was_found(tmp_path):
    command = [CROSSWIRE, "check", *THIS_PYTHON, "--json", "r.json", script(tmp_path, STALE_GRAPH)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "sleeping\n"
        process.send_signal(signal.SIGTERM)
        process.stdout.read()
    report = json.loads((tmp_path / "r.json").read_text())
    (result,) = report["results"]
    assert (report["interrupted"], result["verdict"]) == (True, "fail")
    assert result["findings"][0]["kind"] == "guard-missing"


@pytest.mark.parametrize(
    ("options", "runs", "confirmed"), [([], 1, None), (["--confirm"], 2, True)]
)
def test_a_script_runs_again_only_when_asked(tmp_path, options, runs, confirmed):
    name = script(
        tmp_path,
        """
        import torch
        print(file=open("runs", "a"))
        for index in 0, 1:
            with torch.cuda.device(index), torch._subclasses.FakeTensorMode():
                torch.zeros(4, device="cuda")
        """,
    )
    (finding,) = check(tmp_path, *options, name).findings(name)
    assert ((tmp_path / "runs").read_text(), finding["confirmed"]) == ("\n" * runs, confirmed)


@pytest.mark.parametrize("hook", ["print('fatal')", "os._exit(1)"])
def test_an_error_that_the_scripts_own_hook_prints_was_not_caught(tmp_path, hook):
    name = script(tmp_path, f"{PLAIN}sys.excepthook = lambda *error: {hook}\n{MIXES}")
    assert [one["kind"] for one in check(tmp_path, name).findings(name)] == ["cross-device-op"]


def test_a_notebooks_cells_run_and_a_finding_names_its_cell(tmp_path):
    sources = [
        ["%matplotlib inline\n", "import asyncio, torch\n", "await asyncio.sleep(0)"],
        "%%time\n" + MIXES,
    ]
    cells = [{"cell_type": "code", "source": source} for source in sources]
    cells.insert(1, {"cell_type": "markdown", "source": ["Not code"]})
    (tmp_path / "it.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8-sig")
    (finding,) = check(tmp_path, "it.ipynb").findings("it.ipynb")
    assert finding["location"] == f"{tmp_path}/it.ipynb:cell 2:3"


def test_a_script_that_gives_up_after_using_one_device_is_no_pass(tmp_path):
    body = (
        "import sys, torch\ntorch.ones(1).cuda()\nif torch.cuda.device_count() < 4:\n    sys.exit()"
    )
    outcome = check(tmp_path, script(tmp_path, body))
    assert (outcome.status, "--count 4 would run it" in outcome.console) == (125, True)


def test_exec_keeps_emulated_kernels_out_of_the_users_cache(tmp_path):
    variables = os.environ | {"TORCHINDUCTOR_CACHE_DIR": "theirs"}
    done = crosswire(
        "exec", *THIS_PYTHON, "--", "printenv", "TORCHINDUCTOR_CACHE_DIR", env=variables
    )
    assert done.stdout == "theirs/crosswire-emulated\n"

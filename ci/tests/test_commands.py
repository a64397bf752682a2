"""Exit codes and refusals."""

import json
import re
import subprocess
import sys

import pytest

from driver import THIS_PYTHON, crosswire, run_mine, write_case

COMMANDS = ["run", "check", "bisect", "matrix", "merge", "list", "hunt", "doctor", "exec", "env"]

KILLS_THE_WORKER = """
import os, pathlib
worker = pathlib.Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")")[-1].split()[1]
os.kill(int(worker), 9)
"""


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "SUBCOMMAND"),
        ("runn", 2, "did you mean run?"),
        ("env prun", 2, "did you mean prune?"),
        ("run --stirct", 2, "did you mean --strict?"),
        ("run cache/no_input_graph", 2, "did you mean cache/no-input-graph?"),
        ("run --shard 0/2", 2, "I from 1 to N"),
        ("run --json /tmp/r --html /tmp/r", 2, "both name"),
        ("run --index nightly", 2, "expected a URL"),
        ("run --bogus", 2, "--bogus"),
        ("run gaurd/*", 2, "no case matches 'gaurd/*'"),
        ("run --count 1", 2, "--count"),
        ("run --count 17", 2, "--count"),
        ("run --timeout nan", 2, "--timeout"),
        ("run --jobs 0", 2, "--jobs"),
        ("run --devices tpu", 2, "--devices"),
        ("run --torch ../x", 2, "--torch takes a release"),
        ("run --torch 2.6.0 --python python3", 2, "excludes"),
        ("run --cases /no/such/folder", 2, "/no/such/folder"),
        ("run --json /proc/no/report.json", 2, "cannot write"),
        ("run --torch 1.13.1", 125, "2.3 or newer"),
        ("run --python /no/python", 125, "no such program"),
        ("run --python /bin/true", 125, "did not answer as Python"),
        ("run --devices split", 125, "the split provider is not available"),
        ("run --peer-access off", 2, "--devices split"),
        ("doctor --resource-file /tmp/none.json", 125, "no GPU to share out"),
        ("run --faults gpytorch/dense", 125, "declares a fault"),
    ],
)
def test_a_refusal_names_its_cause(arguments, status, cause):
    done = crosswire(*arguments.split())
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr


@pytest.mark.parametrize("command", ["", *COMMANDS, "env list", "env prune"])
def test_help_has_an_example(command):
    done = crosswire(*command.split(), "--help")
    assert (done.returncode, f"Example: crosswire {command}" in done.stdout) == (0, True)


def test_version_prints_the_version():
    assert re.fullmatch(r"\d+\.\d+\.\d+\n", crosswire("--version").stdout)


def test_a_python_without_pytorch_is_told_what_to_install(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    done = crosswire("doctor", "--python", tmp_path / "bin/python")
    assert done.returncode == 125
    assert "-m pip install torch" in done.stderr


def test_list_shows_ids_and_reports_a_bad_header(tmp_path):
    write_case(tmp_path, "good_one", "pass")
    write_case(tmp_path, "bad", "pass", "links = 1")
    done = crosswire("list", "mine", "--cases", tmp_path, "--json", tmp_path / "new/list.json")
    assert (done.returncode, done.stdout) == (1, "mine/good-one  A test\n")
    assert "bad.py:4: `links` must be a list" in done.stderr
    bad, good = json.loads((tmp_path / "new/list.json").read_text())["cases"]
    assert (good["case"], good["summary"], good["defect"]) == ("mine/good-one", "A test", None)
    assert bad["defect"] in done.stderr


def test_a_run_that_judged_nothing_does_not_exit_0_or_build_anything(tmp_path):
    write_case(tmp_path, "skipped", "pass", "devices = 3")
    done = crosswire("run", "mine", "--cases", tmp_path, "--count", 2, *THIS_PYTHON)
    assert done.returncode == 125
    assert "nothing was judged" in done.stdout
    assert "building" not in done.stderr


def test_the_count_follows_the_cases_and_a_dead_worker_is_replaced(tmp_path):
    write_case(tmp_path, "a", KILLS_THE_WORKER)
    write_case(tmp_path, "b", "import torch\ntorch.ones(1, device='cuda:2')", "devices = 3")
    run = run_mine(tmp_path, "--jobs", 1)
    assert (run.status, run.report["devices"], run["b"]["verdict"]) == (0, 3, "pass")


def test_a_fault_must_exist_and_be_caught(tmp_path):
    declared = 'faults = [{{ name = "{}", signature.message = "fault" }}]'.format
    write_case(tmp_path, "uncaught", "pass", declared("guard-ignores-index"))
    write_case(tmp_path, "unknown", "pass", declared("no-such-fault"))
    write_case(tmp_path, "without", "pass")
    run = run_mine(tmp_path, "--faults", "--repeat", 2)
    assert [(r["case"], r["fault"], r["verdict"]) for r in run.report["results"]] == [
        *[("mine/uncaught", "guard-ignores-index", "fail")] * 2,
        *[("mine/unknown", "no-such-fault", "error")] * 2,
    ]


def test_exec_passes_on_the_status_unless_a_gap_was_met():
    assert crosswire("exec", *THIS_PYTHON, "--", "sh", "-c", "exit 7").returncode == 7
    code = "import torch\ntry: torch.cuda.utilization()\nexcept Exception: pass"
    done = crosswire("exec", *THIS_PYTHON, "--", sys.executable, "-c", code)
    assert done.returncode == 125
    assert "lacks NVML's figures" in done.stderr

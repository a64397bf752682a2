"""Limits, kills and hostile machines. Each ends in the right verdict or a clear error."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from driver import (
    CROSSWIRE,
    ROOT,
    THIS_PYTHON,
    crosswire,
    is_alive,
    processes_with,
    run_mine,
    wait_until,
    write_case,
)

SLEEPER = """
import pathlib, subprocess, time
subprocess.Popen(["sleep", "999"], start_new_session=True)
pathlib.Path(__file__).with_name("asleep").touch()
time.sleep(999)
"""

EVENTS = "import os, time\nlog = open(os.environ['CROSSWIRE_EVENTS'], 'a', buffering=1)\n"
SCRIPTS = {
    "floods-its-events": (
        EVENTS + "log.truncate(65 << 20)\ntime.sleep(999)",
        "error",
        "events are more than 64 MiB",
    ),
    "garbles-its-events": (
        EVENTS + "print('{' * 9, '[' * 10**6, file=log)",
        "error",
        "a line is no event",
    ),
    "exhausts-python": ("bytearray(1 << 60)", "error", "MemoryError"),
    "exhausts-torch": ("import torch\ntorch.empty(1 << 58)", "error", "allocate memory"),
    "is-the-first-to-be-killed": (
        "assert open('/proc/self/oom_score_adj').read() == '1000\\n'",
        "pass",
        "",
    ),
    "prints-gigabytes": (
        "import os\nchunk = bytes(1 << 20)\nfor _ in range(2048):\n    os.write(1, chunk)",
        "pass",
        "",
    ),
    "too-large": ("#" * (16 << 20), "error", "the limit is 16 MiB"),
}

FILLS_THE_DISK = """
import contextlib, torch
with contextlib.suppress(OSError), open("filler", "wb", buffering=0) as file:
    while True:
        file.write(bytes(4096))
"""


def unshare(*options):
    command = ["unshare", *options]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode != 0:
        pytest.skip("needs user namespaces")
    return command


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("abuse")
    for name, (body, _, _) in SCRIPTS.items():
        write_case(folder, name, body)
    os.mkfifo(folder / "mine/pipe.py")
    return run_mine(folder)


@pytest.mark.parametrize("name", SCRIPTS)
def test_verdict(outcome, name):
    _, verdict, message = SCRIPTS[name]
    assert outcome[name]["verdict"] == verdict, outcome[name]
    assert message in (outcome[name]["message"] or "")


def test_a_pipe_among_the_cases_is_refused_unread(outcome):
    assert "is not a regular file" in outcome["pipe"]["message"]


def test_a_huge_baseline_is_refused_unread(tmp_path):
    (tmp_path / "huge.json").touch()
    os.truncate(tmp_path / "huge.json", 1 << 36)
    done = crosswire("run", "--baseline", tmp_path / "huge.json", *THIS_PYTHON)
    assert (done.returncode, "the limit is 1024 MiB" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("command", "interrupt"),
    [
        (["run", *THIS_PYTHON], signal.SIGINT),
        (["run", *THIS_PYTHON], signal.SIGTERM),
        (["run", *THIS_PYTHON], signal.SIGKILL),
        (["matrix", "--builds", "builds.txt"], signal.SIGKILL),
    ],
)
def test_an_interrupt_keeps_the_results_and_leaves_nothing_behind(tmp_path, command, interrupt):
    write_case(tmp_path, "a", "pass")
    write_case(tmp_path, "b", SLEEPER)
    (tmp_path / "builds.txt").write_text(sys.executable)
    report, scratch = tmp_path / "report.json", tmp_path / "_tmp"
    scratch.mkdir()
    options = "--cases", tmp_path, "--jobs", "1", "--json", report
    variables = os.environ | {"TMPDIR": str(scratch), "MARK": str(tmp_path)}
    with subprocess.Popen(
        [CROSSWIRE, command[0], "mine", *command[1:], *options],
        cwd=tmp_path,
        env=variables,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as harness:
        wait_until(lambda: (tmp_path / "mine/asleep").exists() and report.exists())
        assert "sleep" in processes_with(f"MARK={tmp_path}").values()
        harness.send_signal(interrupt)
    assert harness.returncode == -interrupt
    wait_until(lambda: not processes_with(f"MARK={tmp_path}"))
    saved = json.loads(report.read_text())
    assert (saved["interrupted"], [r["case"] for r in saved["results"]]) == (True, ["mine/a"])
    assert list(scratch.iterdir()) == []


FREEZES_THE_WORKER = """
import os, pathlib, signal
worker = pathlib.Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")")[-1].split()[1]
os.kill(int(worker), signal.SIGSTOP)
pathlib.Path(__file__).with_name("worker").write_text(worker)
"""

COUNTS_ITS_RUNS = """
import os, time
with open(__file__ + ".runs", "a") as runs:
    runs.write("x")
"""


@contextlib.contextmanager
def waiting_on_a_frozen_worker(folder):
    """Yields the harness and the worker's pid, once case b's request is in the worker's queue."""
    write_case(folder, "a", FREEZES_THE_WORKER)
    write_case(folder, "b", COUNTS_ITS_RUNS)
    report = folder / "report.json"
    # With --no-fork, a worker has no PyTorch to import.
    options = "--cases", folder, "--jobs", "1", "--no-fork", "--json", report, *THIS_PYTHON
    with subprocess.Popen([CROSSWIRE, "run", "mine", *options]) as harness:
        try:
            wait_until(report.exists)
            time.sleep(0.5)  # The queue cannot be seen from here.
            yield harness, int((folder / "mine/worker").read_text())
            harness.wait(timeout=120)
        finally:
            harness.kill()


def test_a_case_that_a_dying_worker_never_started_goes_to_the_next(tmp_path):
    with waiting_on_a_frozen_worker(tmp_path) as (harness, worker):
        os.kill(worker, signal.SIGKILL)
    assert (harness.returncode, (tmp_path / "mine/b.py.runs").read_text()) == (0, "x")


def test_an_interrupt_ends_the_wait_for_a_frozen_worker(tmp_path):
    with waiting_on_a_frozen_worker(tmp_path) as (harness, worker):
        harness.terminate()
    assert (harness.returncode, is_alive(worker)) == (-signal.SIGTERM, False)


def test_a_case_that_started_is_never_run_again_for_its_lost_supervisor(tmp_path):
    write_case(tmp_path, "a", COUNTS_ITS_RUNS + "os.kill(os.getppid(), 9)\ntime.sleep(999)")
    assert run_mine(tmp_path, "--repeat", 20).report["summary"]["error"] == 20
    assert (tmp_path / "mine/a.py.runs").read_text() == "x" * 20


@pytest.mark.parametrize("interrupt", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("program", [CROSSWIRE, ROOT / "crosswire"])
def test_an_interrupt_ends_the_set_up_too(tmp_path, program, interrupt):
    (tmp_path / "micromamba").write_text(
        '#!/bin/sh\n[ $1 = create ] && mkdir -p "$4"\ntail -f /dev/null'
    )
    (tmp_path / "micromamba").chmod(0o755)
    variables = os.environ | {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "CROSSWIRE_CACHE_DIR": str(tmp_path / "cache"),
        "MARK": str(tmp_path),
    }
    with subprocess.Popen([program, "doctor"], env=variables) as harness:
        wait_until(lambda: "tail" in processes_with(f"MARK={tmp_path}").values())
        harness.send_signal(interrupt)
    wait_until(lambda: not processes_with(f"MARK={tmp_path}"))
    assert not [path for path in tmp_path.glob("cache/envs/*") if path.is_dir()]


def test_a_full_disk_is_an_error_and_the_other_results_stand(tmp_path):
    write_case(tmp_path, "a-fills", FILLS_THE_DISK)
    write_case(tmp_path, "b-passes", "pass")
    (tmp_path / "_small").mkdir()
    (tmp_path / "_full").mkdir()
    script = """
        mount -t tmpfs -o size=1m none _small && mount -t tmpfs -o size=4k none _full || exit
        printf old > _full/report.json
        TMPDIR=$PWD/_small "$@" --json _full/report.json --markdown report.md
        echo "status $?, holds" $(ls _small _full) $(cat _full/report.json)
    """
    command = [CROSSWIRE, "run", "mine", "--cases", ".", "--jobs", "1", *THIS_PYTHON]
    done = subprocess.run(
        [*unshare("--map-root-user", "--mount"), "sh", "-c", script, "sh", *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "_small is full" in done.stdout, done.stderr
    assert "cannot write _full/report.json: No space left on device" in done.stderr
    assert done.stdout.endswith("status 125, holds _full: report.json _small: old\n")
    assert "1 pass, 0 skip, 0 fail, 1 error" in (tmp_path / "report.md").read_text()


def test_a_user_who_is_not_root_needs_no_home_but_a_cache(tmp_path):
    write_case(tmp_path, "a", "import os, torch\nassert os.getuid() == 1234\ntorch.ones(1).to(1)")
    (tmp_path / "_home").mkdir(mode=0o500)
    caches = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
    cache = os.environ.get("CROSSWIRE_CACHE_DIR", f"{caches}/crosswire")
    command = [*unshare("--map-user=1234"), CROSSWIRE, "run", "mine", "--cases", tmp_path]

    def attempt(**variables):
        variables |= {"HOME": tmp_path / "_home", "PATH": os.environ["PATH"]}
        variables |= {name: os.environ[name] for name in {"CXX"} & os.environ.keys()}
        return subprocess.run([*command, *THIS_PYTHON], env=variables, capture_output=True)

    refused = attempt()
    assert (refused.returncode, b"set CROSSWIRE_CACHE_DIR" in refused.stderr) == (125, True)
    assert b"1 pass" in attempt(CROSSWIRE_CACHE_DIR=cache).stdout


def test_no_fork_gives_the_same_verdicts_in_fresh_interpreters(tmp_path):
    write_case(tmp_path, "fresh", "import os, sys\nassert 'torch' not in sys.modules")
    write_case(tmp_path, "exits", "import sys\nsys.exit(0)\npass")
    write_case(tmp_path, "mixes", "import torch\ntorch.ones(2).to(0) + torch.ones(2).to(1)")
    forked, fresh = run_mine(tmp_path), run_mine(tmp_path, "--no-fork")
    assert (forked["fresh"]["verdict"], fresh["fresh"]["verdict"]) == ("fail", "pass")
    assert fresh.findings("mixes") and fresh["mixes"]["rerun"].count("--no-fork") == 1
    for field in "verdict", "message", "location", "findings":
        for name in "exits", "mixes":
            assert forked[name][field] == fresh[name][field]


def test_a_worker_that_cannot_start_is_an_error_for_its_own_cases_alone(tmp_path):
    write_case(tmp_path, "a", "pass")
    write_case(tmp_path, "b", "pass", 'env = { TORCH_LOGS = "no-such-log" }')
    outcome = run_mine(tmp_path, "--jobs", 2)
    assert (outcome["a"]["verdict"], outcome["b"]["verdict"]) == ("pass", "error")
    assert "while importing PyTorch" in outcome["b"]["message"]


UNREADABLE_SOURCE = """
import sys
from torch._inductor import codecache
from crosswire_probes import script
codecache._TORCH_PATH = sys.argv[1]
assert script.preload("") == ""
print("the worker is ready")
codecache.torch_key()
"""


def test_a_source_of_pytorch_that_cannot_be_read_stops_only_what_compiles(tmp_path):
    (tmp_path / "dangling.py").symlink_to(tmp_path / "absent")
    result = crosswire("exec", *THIS_PYTHON, "--", "python", "-c", UNREADABLE_SOURCE, tmp_path)
    assert result.stdout == "the worker is ready\n"
    assert "torch_key" in result.stderr


@pytest.mark.slow
def test_a_cold_cache_survives_a_kill_a_crowd_and_damage(tmp_path):
    write_case(tmp_path, "a", "import torch\ntorch.ones(1).to(1)")
    cache = tmp_path / "_it's é"
    variables = os.environ | {"CROSSWIRE_CACHE_DIR": str(cache), "MARK": str(tmp_path)}

    def start():
        command = [CROSSWIRE, "run", "mine", "--cases", tmp_path, *THIS_PYTHON]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=variables, stdout=pipe, stderr=pipe, text=True)

    def finish(processes):
        printed = ["".join(process.communicate()) for process in processes]
        assert all("1 pass" in text for text in printed), printed
        return "".join(printed)

    with start() as killed:
        wait_until(lambda: any(cache.glob("builds/*/build.ninja")))
        wait_until(lambda: "cc1plus" in processes_with(f"MARK={tmp_path}").values())
        killed.kill()
    wait_until(lambda: not processes_with(f"MARK={tmp_path}"))
    assert not [*cache.glob("runtimes/*"), *cache.glob("builds/**/libcrosswire_emulated.so")]

    assert finish([start() for _ in range(8)]).count("crosswire: building") == 1

    # Emptied, the probes would still import, and see nothing.
    (probes,) = cache.glob("runtimes/*/site/crosswire_probes/placement.py")
    for path in probes, *cache.glob("last-runs/*"), *cache.glob("builds/**/*.o"):
        path.write_text("")
    assert "is damaged, and is built again" in finish([start()])
    assert probes.read_text()


@pytest.mark.slow
def test_many_environments_do_not_each_keep_a_worker(tmp_path):
    count = """
    import os, pathlib
    def parent(pid):
        return int(pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[1])
    harness = parent(parent(os.getppid()))
    files = pathlib.Path(f"/proc/{harness}/task").glob("*/children")
    children = " ".join(file.read_text() for file in files).split()
    names = [pathlib.Path(f"/proc/{child}/comm").read_text() for child in children]
    assert 1 <= sum(name.startswith("crosswire-work") for name in names) <= 8, names
    """
    for number in range(10):
        write_case(tmp_path, f"c{number}", count, f'env = {{ NUMBER = "{number}" }}')
    assert run_mine(tmp_path, "--jobs", 1).report["summary"]["pass"] == 10

"""Children, ranks and commands: whose failure counts, and which is the cause."""

import textwrap

import pytest

from driver import check, marked_line, run_mine, write_case

PRELUDE = """
import concurrent.futures, contextlib, multiprocessing, os, subprocess, sys, threading, time, torch
fork = multiprocessing.get_context("fork")

def started(work):
    def use_a_device_then_work():
        torch.ones(1, device="cuda:1")
        work()
    process = fork.Process(target=use_a_device_then_work)
    process.start()
    return process

def dies():
    raise ValueError("in the child")  # dies

COMMAND = [sys.executable, "-c", "import torch; torch.ones(1, device=1); 1 / 0"]
"""

UNSEEN = {
    "exception": ("started(dies).join()", "died of ValueError: in the child"),
    "crash": ("started(os.abort).join()", "crashed with signal 6"),
    "killed": ("started(lambda: os.kill(os.getpid(), 9)).join()", "crashed with signal 9"),
    "stopped-too-late": (
        "child = started(lambda: os.kill(os.getpid(), 9))\n"
        "os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)\nchild.terminate()\nchild.join()",
        "crashed with signal 9",
    ),
    "status": ("started(lambda: sys.exit(3)).join()", "exited with status 3"),
    "never-waited": ("os.read(started(os.abort).sentinel, 1)", "crashed with signal 6"),
    "no-environment": ("os.environ.clear()\nstarted(dies).join()", "died of ValueError"),
    "wait-discarded": ("subprocess.Popen(COMMAND).wait()", "died of ZeroDivisionError"),
    "before-a-gap": ("started(dies).join()\ntorch.cuda.utilization()", "died of ValueError"),
}
SEEN = {
    "succeeds": "started(int).join()",
    "exitcode": "child = started(dies)\nchild.join()\nassert child.exitcode == 1",
    "waitpid": "assert os.waitpid(started(dies).pid, 0)[1] != 0",
    "terminated": "r, w = os.pipe()\nchild = started(lambda: (os.write(w, b'.'), time.sleep(99)))\n"
    "os.read(r, 1)\nchild.terminate()\nchild.join()",
    "group-terminated": "r, w = os.pipe()\n"
    "both = [started(lambda: (os.write(w, b'.'), time.sleep(99))) for _ in 'ab']\n"
    "for child in both:\n    os.read(r, 1), os.setpgid(child.pid, both[0].pid)\n"
    "os.killpg(both[0].pid, 15)\nfor child in both:\n    child.join()",
    "left-running": "r, w = os.pipe()\n"
    "if os.fork() == 0:\n    torch.ones(1, device=1), os.write(w, b'.'), time.sleep(99)\n"
    "os.read(r, 1)",
    "wait-used": "assert subprocess.Popen(COMMAND).wait() == 1",
    "shell": "import shlex\nassert os.system(shlex.join(COMMAND) + ' && true') != 0",
    "pickles": "import pickle\npickle.dumps([os._exit, os.kill, os.waitpid, sys.exit])",
    "no-device": "child = fork.Process(target=dies)\nchild.start()\nchild.join()",
    "pool": "def work():\n    torch.ones(1, device=1), os.abort()\n"
    "with contextlib.suppress(concurrent.futures.BrokenExecutor):\n"
    "    concurrent.futures.ProcessPoolExecutor(1, fork).submit(work).result()",
}
CAUSES = {
    "spawned": "def work(rank):\n    dies() if rank else time.sleep(99)\n"
    "torch.multiprocessing.start_processes(work, nprocs=2, start_method='fork')",
    "in-a-pool": "with fork.Pool(1) as pool:\n    pool.apply(dies)",
    "childs-thread": "started(lambda: threading.Thread(target=dies).start()).join()",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("processes")


@pytest.fixture(scope="module")
def run(folder):
    for name, body in ({name: row[0] for name, row in UNSEEN.items()} | SEEN | CAUSES).items():
        write_case(folder, name, PRELUDE + body)
    return run_mine(folder)


@pytest.mark.parametrize("name", UNSEEN)
def test_a_failure_that_nobody_looked_at_fails(run, name):
    (finding,) = run.findings(name)
    assert (run[name]["verdict"], finding["kind"]) == ("fail", "process-failed")
    assert UNSEEN[name][1] in finding["message"]


@pytest.mark.parametrize("name", SEEN)
def test_its_twin_passes(run, name):
    assert (run[name]["verdict"], run[name]["findings"]) == ("pass", []), run[name]


@pytest.mark.parametrize("name", CAUSES)
def test_the_childs_own_error_and_line_are_reported(run, folder, name):
    result = run[name]
    assert (result["verdict"], result["message"]) == ("fail", "ValueError: in the child")
    assert result["location"] == marked_line(folder, name, "# dies")


def test_a_command_has_the_probes_in_every_process(tmp_path):
    (tmp_path / "rank.py").write_text(
        textwrap.dedent("""\
        import os, torch
        torch.ones(1, device=int(os.environ["RANK"])) + torch.ones(1, device="cuda")
        """)
    )
    outcome = check(
        tmp_path, "--", "sh", "-c", "RANK=0 python rank.py & RANK=1 python rank.py; wait"
    )
    (result,) = outcome.report["results"]
    found = [(one["kind"], one["ranks"], one["location"]) for one in result["findings"]]
    line = f"{tmp_path}/rank.py:2"
    assert found == [("cross-device-op", [1], line), ("process-failed", [1], line)]
    assert outcome.status == 1 and " -- sh -c " in result["rerun"]


def test_under_torchrun_the_first_rank_to_fail_is_the_cause(tmp_path):
    (tmp_path / "train.py").write_text(
        textwrap.dedent("""\
        import torch, torch.distributed as dist
        dist.init_process_group("gloo")
        assert torch.ones(1, device="cuda").device.index == dist.get_rank(), "no set_device"
        dist.barrier()
        """)
    )
    launch = "torchrun", "--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", 2
    (result,) = check(tmp_path, "--", *launch, "train.py").report["results"]
    assert (result["verdict"], result["message"]) == ("fail", "AssertionError: no set_device")
    assert result["location"] == f"{tmp_path}/train.py:3"

"""Jobs of several ranks. Each faulty program has a twin, which differs in FAULTY alone."""

import os
import textwrap
import uuid

import pytest

from driver import (
    ON_A_GPU,
    check,
    free_port,
    marked_line,
    processes_with,
    run_mine,
    run_pytest,
    write_case,
)

START = """
import os, signal, time
import torch, torch.distributed as dist
rank = int(os.environ["RANK"])
"""
JOIN = """
torch.cuda.set_device(rank)
dist.init_process_group({!r})
x = torch.ones(4, device="cuda")
"""
NCCL, GLOO = JOIN.format("nccl"), JOIN.format("gloo")

# Its start, its body, and the kind and the words of its one finding, which is at HERE.
FAULTY = {
    "size": (
        NCCL,
        "dist.all_reduce(x[: 4 - rank * FAULTY])  # HERE",
        "collective-mismatch: ranks disagree: all_reduce(SUM) of 3 float32, against",
    ),
    "dtype": (
        NCCL,
        "dist.all_reduce(x.int() if FAULTY and rank else x)  # HERE",
        "collective-mismatch: ranks disagree: all_reduce(SUM) of 4 float32, against "
        "all_reduce(SUM) of 4 int32",
    ),
    "root": (
        NCCL,
        "dist.broadcast(x, rank * FAULTY)  # HERE",
        "collective-mismatch: ranks disagree: broadcast of 4 float32 from rank 0, against",
    ),
    "gloo-size": (
        GLOO,
        "dist.all_reduce(x[: 4 - rank * FAULTY])  # HERE",
        "collective-mismatch: ranks disagree",
    ),
    "crossed-groups": (
        NCCL,
        """
        groups = [dist.new_group(), dist.new_group()]
        for group in groups:
            dist.barrier(group)
        for group in groups[:: -1 if FAULTY and rank else 1]:
            dist.all_reduce(x, group=group)  # HERE
        assert x[0].item() == 4
        """,
        "collective-mismatch: deadlock: every rank waits for another, in all_reduce",
    ),
    "gloo-receives": (
        GLOO,
        """
        for move in (dist.recv, dist.send)[:: -1 if rank and not FAULTY else 1]:
            move(x.cpu(), 1 - rank)  # HERE
        """,
        "collective-mismatch: deadlock: every rank waits for another, in recv",
    ),
    "left": (
        NCCL,
        """
        dist.barrier()
        if rank == 0 or not FAULTY:
            dist.all_reduce(x)  # HERE
            torch.cuda.synchronize()
        """,
        "collective-mismatch: a rank left without calling all_reduce",
    ),
    "never-awaited": (
        NCCL,
        """
        dist.barrier()
        if rank == 0 or not FAULTY:
            dist.all_reduce(x, async_op=True)  # HERE
        """,
        "collective-mismatch: a rank left without calling all_reduce",
    ),
    "shared": (
        "",
        """
        torch.cuda.set_device(0 if FAULTY else rank)  # HERE
        dist.init_process_group("nccl")
        dist.all_reduce(torch.ones(1, device="cuda"))
        """,
        "ranks-share-device: ranks 0, 1 of one NCCL communicator are on one device, cuda:0",
    ),
    "stray": (
        "",
        """
        early = torch.ones(1024, device="cuda" if FAULTY else rank)  # HERE
        torch.cuda.set_device(rank)
        dist.init_process_group("nccl")
        dist.barrier()
        """,
        "stray-memory: 4.0 KiB went to cuda:0, which is rank 0's",
    ),
}
# Rank 1 does this, while rank 0 waits for it.
ENDINGS = {
    "raises": ("1 / 0", "ZeroDivisionError"),
    "raises-and-cleans-up": (
        "try:\n        1 / 0\n    finally:\n        dist.destroy_process_group()",
        "ZeroDivisionError",
    ),
    "is-killed": ("os.kill(os.getpid(), signal.SIGKILL)", "signal 9"),
}
SLOW = """
dist.barrier()
if rank == 0:
    time.sleep(4)
dist.all_reduce(x)
assert x[0].item() == 2
"""
MARK = "CROSSWIRE_TEST_MARK", uuid.uuid4().hex


def of_note(result):
    # On a GPU, Gloo itself opens a context on device 0.
    return [one for one in result["findings"] if not ON_A_GPU or one["kind"] != "stray-context"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("ranks")


@pytest.fixture(scope="module")
def outcome(folder):
    def write(name, *parts):
        write_case(folder, name, "\n".join([START, *map(textwrap.dedent, parts)]), "ranks = 2")

    for name, (start, body, _) in FAULTY.items():
        write(name, "FAULTY = True", start, body)
        write(f"{name}-twin", "FAULTY = False", start, body)
    for name, (ending, _) in ENDINGS.items():
        write(name, NCCL, "dist.barrier()", f"if rank == 1:\n    {ending}", "dist.barrier()")
    write("slow", NCCL, SLOW)
    write("gloo-slow", GLOO, SLOW)
    return run_mine(folder, "--timeout", 90, env=os.environ | dict([MARK]))


@pytest.mark.parametrize("name", FAULTY)
def test_the_fault_is_named_at_its_line_and_its_twin_passes(outcome, folder, name):
    assert outcome[name]["verdict"] == "fail", outcome[name]
    (finding,) = outcome.findings(name)
    assert "{kind}: {message}".format(**finding).startswith(FAULTY[name][2])
    assert finding["location"] == marked_line(folder, name, "HERE")
    twin = outcome[f"{name}-twin"]
    assert (twin["verdict"], of_note(twin)) == ("pass", []), twin


def test_a_deadlock_has_each_ranks_call_and_leaves_no_process(outcome):
    (finding,) = outcome.findings("crossed-groups")
    calls = [(call["rank"], call["call"]) for call in finding["calls"]]
    assert calls == [(rank, "all_reduce(SUM) of 4 float32") for rank in (0, 1)]
    assert {step["device"] for step in finding["steps"] if step["wrong"]} == {"rank 0", "rank 1"}
    assert processes_with("=".join(MARK)) == {}


@pytest.mark.parametrize("name", ENDINGS)
def test_the_headline_is_the_failing_ranks_own(outcome, name):
    assert ENDINGS[name][1] in outcome[name]["message"], outcome[name]
    assert outcome[name]["findings"] == []


KILLED_UNSEEN = """
import multiprocessing, os, signal, time, torch.distributed as dist

def work(rank):
    dist.init_process_group("gloo", "file://" + os.path.abspath("store"), rank=rank, world_size=2)
    dist.barrier()
    if rank == 1:
        if os.fork() == 0:  # As a loader's worker does, it keeps the sockets open.
            time.sleep(99)
        os.kill(os.getpid(), signal.SIGKILL)
    dist.barrier()

ranks = [multiprocessing.get_context("fork").Process(target=work, args=[n]) for n in (0, 1)]
for rank in ranks:
    rank.start()
ranks[0].join()
ranks[1].terminate()
ranks[1].join()
raise SystemExit(ranks[0].exitcode)
"""


def test_a_killed_rank_is_the_cause_though_its_peer_is_seen_to_end_first(tmp_path):
    # On a GPU a killed rank can take seconds to give up its context.
    (tmp_path / "job.py").write_text(KILLED_UNSEEN)
    (result,) = check(tmp_path, "--devices", "emulated", "job.py").report["results"]
    assert result["message"].startswith("rank 1 ") and "signal 9" in result["message"], result
    assert result["findings"] == []


@pytest.mark.parametrize("name", ["slow", "gloo-slow"])
def test_a_slow_rank_is_no_finding(outcome, name):
    assert (outcome[name]["verdict"], of_note(outcome[name])) == ("pass", [])


def test_each_rank_has_its_figures(outcome):
    ranks = outcome["slow"]["ranks"]
    assert [(one["rank"], one["node"], one["collectives"]) for one in ranks] == [
        (0, 0, 2),
        (1, 0, 2),
    ]
    # x, and for the barrier one block of the process group's and one of the back end's.
    peaks = [[{"device": f"cuda:{rank}", "bytes": 3 * 512}] for rank in (0, 1)]
    assert [one["peak_memory"] for one in ranks] == peaks


@pytest.mark.skipif(ON_A_GPU, reason="only emulated devices have nodes")
@pytest.mark.parametrize("variable", ["LOCAL_RANK", "RANK"])
def test_on_two_nodes_only_a_local_rank_is_a_device(tmp_path, variable):
    script = START + NCCL.replace("(rank)", f"(int(os.environ[{variable!r}]))") + SLOW
    (tmp_path / "train.py").write_text(
        script.replace("sleep(4)", "sleep(0)").replace("== 2", "== 4")
    )
    rendezvous = "--rdzv-backend", "c10d", "--rdzv-endpoint", f"localhost:{free_port()}"
    torchrun = "torchrun", "--nnodes", 2, "--nproc-per-node", 2, *rendezvous, "train.py"
    outcome = check(tmp_path, "--nodes", 2, "--timeout", 200, "--", *torchrun)
    (result,) = outcome.report["results"]
    if variable == "RANK":
        assert (outcome.status, "invalid device ordinal" in result["message"]) == (1, True), result
    else:
        assert outcome.status == 0, result
        assert sorted(one["node"] for one in result["ranks"]) == [0, 0, 1, 1]
        assert len(result["device_identities"]) == 4


SPAWNING_TESTS = """
import pytest, torch, torch.distributed as dist

def work(rank, store, faulty):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method=f"file://{store}", rank=rank, world_size=2)
    for move in (dist.send, dist.recv)[:: -1 if rank and not faulty else 1]:
        move(x := torch.ones(1, device="cuda"), 1 - rank)
    x.item()

@pytest.mark.parametrize("faulty", [True, False])
def test_exchange(tmp_path, faulty):
    torch.multiprocessing.spawn(work, (tmp_path / "store", faulty), 2)
"""


def test_under_pytest_a_hang_fails_its_own_test_only(tmp_path):
    (tmp_path / "test_job.py").write_text(SPAWNING_TESTS)
    output = run_pytest(tmp_path, "--crosswire").stdout
    assert "1 failed, 1 passed" in output, output
    assert "FAILED test_job.py::test_exchange[True]" in output
    assert "deadlock: every rank waits for another, in send" in output

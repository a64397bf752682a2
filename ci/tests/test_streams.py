"""Races between streams. A program's twin is the same, with its lines that end in FIX."""

import textwrap

import pytest

from driver import ON_A_GPU, marked_line, run_mine, write_case

START = """
import queue, threading
import torch
from torch import cuda
side, main = cuda.Stream(0), cuda.current_stream(0)
x, far = torch.ones(4, 4, device=0), torch.ones(4, 4, device=1)
pinned = torch.ones(4, 4).pin_memory()
cuda.synchronize(0), cuda.synchronize(1)
"""
WRITE_ON_SIDE = "with cuda.stream(side): x.add_(1)  # FIRST\n"
DOWNLOAD = "got = x.to('cpu', non_blocking=True)  # FIRST\ncuda.synchronize(0)  # FIX\n"

# Each way to order a side stream's work before the default stream's.
ORDERS = {
    "wait-stream": "main.wait_stream(side)",
    "wait-event": "main.wait_event(side.record_event())",
    "stream-synchronize": "side.synchronize()",
    "event-synchronize": "side.record_event().synchronize()",
    "device-synchronize": "cuda.synchronize(0)",
    "stream-query": "while not side.query(): pass",
    "event-query": "while not side.record_event().query(): pass",
    "item": "with cuda.stream(side): x.sum().item()",
    "mask": "with cuda.stream(side): x[x > 0]",
    "blocking-copy": "with cuda.stream(side): torch.ones(1).cuda()",
    "pageable-download": "with cuda.stream(side): torch.empty(4, 4).copy_(x, non_blocking=True)",
    "third-stream": "(s := cuda.Stream(1)).wait_stream(side); main.wait_stream(s)",
}
HOST_READS = {
    "operator": "got.sum()",
    "numpy": "got.numpy()",
    "list": "got[0].tolist()",
    "print": "print(got)",
}
RACES = {
    **{name: f"{WRITE_ON_SIDE}{line}  # FIX\nx * 2  # SECOND" for name, line in ORDERS.items()},
    **{f"host-{name}": f"{DOWNLOAD}{line}  # SECOND" for name, line in HOST_READS.items()},
    "overwritten": """
        with cuda.stream(side): y = x * 2  # FIRST
        main.wait_stream(side)  # FIX
        x.zero_()  # SECOND
        """,
    "wait-too-early": """
        main.wait_stream(side)
        with cuda.stream(side): x.add_(1)  # FIRST
        main.wait_stream(side)  # FIX
        x * 2  # SECOND
        """,
    "wrong-device": """
        got = far.to("cpu", non_blocking=True)  # FIRST
        cuda.synchronize()
        cuda.synchronize(1)  # FIX
        got + 1  # SECOND
        """,
    "copy-between-devices": """
        with cuda.stream(side): x.add_(1)  # FIRST
        cuda.current_stream(1).wait_stream(side)  # FIX
        far.copy_(x)  # SECOND
        """,
    "refilled": """
        x.copy_(pinned, non_blocking=True)  # FIRST
        main.synchronize()  # FIX
        pinned[1].fill_(2)  # SECOND
        """,
    "pageable-upload-orders-nothing": """
        with cuda.stream(side): x.copy_(torch.ones(4, 4), non_blocking=True)  # FIRST
        side.synchronize()  # FIX
        x * 2  # SECOND
        """,
    "freed": """
        with cuda.stream(side): y = x * 2  # FIRST
        x.record_stream(side)  # FIX
        del x
        torch.zeros(16, device=0)  # SECOND
        """,
    "allocated-on-one-stream-filled-on-another": """
        x * 2  # FIRST
        y = torch.empty_like(x)
        side.wait_stream(main)  # FIX
        with cuda.stream(side): y.fill_(1)  # SECOND
        """,
    "product": """
        with cuda.stream(side): y = x @ x  # FIRST
        main.wait_stream(side)  # FIX
        y * 2  # SECOND
        """,
    "convolution": """
        with cuda.stream(side): y = torch.conv2d(x[None, None], x[None, None])  # FIRST
        main.wait_stream(side)  # FIX
        y * 2  # SECOND
        """,
    "columns": """
        with cuda.stream(side): x[:, 1].zero_()  # FIRST
        x[:, 0].zero_(), x[:, 2:].zero_()
        main.wait_stream(side)  # FIX
        x[2].sum()  # SECOND
        """,
    "rows-by-index": """
        odd, even, one = (torch.tensor(rows, device=0) for rows in ([1, -1], [0, 2], [3]))
        with cuda.stream(side): x[odd] = 0  # FIRST
        x.index_fill_(0, even, 1)
        main.wait_stream(side)  # FIX
        x.index_select(0, one)  # SECOND
        """,
    "running-statistics": """
        norm = torch.nn.BatchNorm1d(4).cuda()
        with cuda.stream(side): norm(x)  # FIRST
        main.wait_stream(side)  # FIX
        norm.running_mean.clone()  # SECOND
        """,
    "gradient": """
        x.requires_grad_()
        with cuda.stream(side): (x * 2).sum().backward()  # FIRST
        main.wait_stream(side)  # FIX
        x.grad * 2  # SECOND
        """,
    "thread": """
        handed = queue.Queue()
        def produce():
            with cuda.stream(side): x.add_(1)  # FIRST
            side.synchronize()  # FIX
            handed.put(x)
        threading.Thread(target=produce).start()
        got = handed.get()
        got * 2  # SECOND
        """,
    "replay": """
        with cuda.graph(graph := cuda.CUDAGraph()): y = x * 2
        with cuda.stream(side): graph.replay()  # FIRST
        main.wait_stream(side)  # FIX
        y + 1  # SECOND
        """,
    "inside-a-graph": """
        with cuda.graph(cuda.CUDAGraph()):
            side.wait_stream(cuda.current_stream())
            with cuda.stream(side): y = x * 2  # FIRST
            cuda.current_stream().wait_stream(side)  # FIX
            y + 1  # SECOND
            cuda.current_stream().wait_stream(side)
        """,
}
RACES["beside-an-odd-object"] = """
    import typing
    odd = typing.TypeVar("odd")
    later = {"stream": cuda.Stream()}
    x.fill_(2)  # FIRST
    later["stream"].wait_stream(main)  # FIX
    with cuda.stream(later["stream"]): x * 2  # SECOND
    """
COLLECTIVE = """
    import os, torch.distributed as dist
    cuda.set_device(int(os.environ["RANK"]))
    dist.init_process_group({!r})
    y = torch.ones(4, device="cuda")
    pending = dist.all_reduce(y, async_op=True)  # FIRST
    pending.wait()  # FIX
    y * 2  # SECOND
    pending.wait()
    dist.destroy_process_group()
    """
RACES |= {backend: COLLECTIVE.format(backend) for backend in ("nccl", "gloo")}
if ON_A_GPU:  # There an index is not read, and Gloo's own thread waits for the device.
    del RACES["rows-by-index"], RACES["gloo"]
ESCAPE = """
    options = {}
    options["stream"] = cuda.Stream(1)  # FIX
    with cuda.graph(graph := cuda.CUDAGraph(), **options):
        far.t(), torch.empty_like(far)
        y = far * 2  # SECOND
    """
CLEAN = {
    "an-index-is-fetched-in-order": "at = far[0].long()\nx[at] = 2\nat.zero_()",
    "sync-debug-mode": """
        import pytest
        mask, pinned, event = x > 0, torch.ones(4, 4).pin_memory(), cuda.Event()
        cuda.set_sync_debug_mode("error")
        x * 2, x.sum(), x.copy_(pinned, non_blocking=True), x.to(1), cuda.synchronize()
        event.record(), event.synchronize()
        for wait in x.cpu, x.sum().item, x.nonzero, pinned.cuda, main.synchronize, lambda: x[mask]:
            pytest.raises(RuntimeError, wait).match("called a synchronizing CUDA operation")
        cuda.set_sync_debug_mode("warn")
        with pytest.warns(UserWarning, match="synchronizing"): x.cpu()
        """,
    "two-readers": "with cuda.stream(side): y = x * 2\nx * 3",
    "pageable-source-is-staged": "(host := torch.ones(4, 4)).cuda(non_blocking=True)\nhost.zero_()",
    "views-read-nothing": """
        got = x.to("cpu", non_blocking=True)
        got[0].view(2, 2).t(), torch.empty_like(got)
        """,
    "pinned-memory-is-freed-safely": """
        torch.ones(4).pin_memory().cuda(non_blocking=True)
        torch.ones(4).pin_memory()
        """,
    "autograd-orders-its-streams": """
        x.requires_grad_()
        with cuda.stream(side): y = x.exp()
        main.wait_stream(side)
        y.record_stream(main)
        (y.sin().to(1) * far).sum().backward()
        x.grad * 2
        """,
}


def faulty(body):
    return "\n".join(line for line in body.splitlines() if not line.endswith("# FIX"))


def write(folder, name, body):
    write_case(folder, name, START + textwrap.dedent(body), "ranks = 2" * ("dist." in body))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("streams")


@pytest.fixture(scope="module")
def outcome(folder):
    for name, body in (RACES | {"escape": ESCAPE}).items():
        write(folder, name, faulty(body))
        write(folder, f"{name}-twin", body)
    for name, body in CLEAN.items():
        write(folder, name, body)
    return run_mine(folder, "--timeout", 90)


@pytest.mark.parametrize("name", RACES)
def test_a_race_has_both_its_lines_and_its_twin_passes(outcome, folder, name):
    assert outcome[name]["verdict"] == "fail", outcome[name]
    race = outcome.findings(name)[0]
    assert (race["kind"], race["earlier"]["location"], race["location"]) == (
        "stream-race",
        marked_line(folder, name, "FIRST"),
        marked_line(folder, name, "SECOND"),
    )
    assert outcome[f"{name}-twin"]["verdict"] == "pass", outcome[f"{name}-twin"]["message"]


@pytest.mark.parametrize("name", CLEAN)
def test_no_race_is_found_in(outcome, name):
    assert outcome[name]["verdict"] == "pass", outcome[name]["message"]


def test_the_missing_wait_cures_each_race_when_it_is_pasted(outcome, tmp_path):
    for name, body in RACES.items():
        lines = textwrap.dedent(faulty(body)).splitlines()
        (at,) = [number for number, line in enumerate(lines) if "SECOND" in line]
        wait = outcome.findings(name)[0]["missing_wait"]
        block, colon, rest = lines[at].rpartition(": ")
        lines[at] = f"{block}{colon}{rest.replace(rest.lstrip(), f'{wait}; {rest.lstrip()}')}"
        write(tmp_path, name, "\n".join(lines))
    cured = run_mine(tmp_path, "--timeout", 90)
    assert cured.status == 0, cured.console


def test_a_stream_is_named_by_its_variable(outcome):
    assert "later['stream']" in outcome.findings("beside-an-odd-object")[0]["message"]
    assert outcome.report["unattached_probes"] == []


def test_a_race_on_freed_memory_says_so(outcome):
    assert [outcome.findings(name)[0]["reused"] for name in ("freed", "item")] == [True, False]


def test_work_that_escapes_a_capture_is_found_at_its_line(outcome, folder):
    (finding,) = outcome.findings("escape")
    facts = [finding[fact] for fact in ("kind", "operator", "expected", "actual", "location")]
    line = marked_line(folder, "escape", "SECOND")
    assert facts == ["capture-escaped", "aten::mul", "cuda:0", "cuda:1", line]
    assert outcome["escape-twin"]["verdict"] == "pass"

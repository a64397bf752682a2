"""Usage: commands.py GROUP LAUNCHER [OPTION...]. Times the command, from outside."""

import contextlib
import dataclasses
import functools
import json
import os
import pathlib
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

import table

HERE = pathlib.Path(__file__).parent
HEADER = '# /// script\n# [tool.crosswire]\n# summary = "Light"\n# ///\n'
LIGHT = HEADER + "import torch\nassert (torch.ones(2, device='cuda:1') / 3).device.index == 1\n"
MILLION = """import resource, sys, torch
x, kept = torch.ones(1, device="cuda:1"), []
streams = [torch.cuda.Stream(1), torch.cuda.Stream(1)] * (sys.argv[1] == "on two streams")
torch.cuda.synchronize(1)
for step in range(10**6):
    if streams:
        torch.cuda.set_stream(streams[step % 2])
        streams[step % 2].wait_stream(streams[1 - step % 2])
    y = x + x
    if sys.argv[1] == "kept":
        kept.append(y)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)
"""
SUITE = """import pytest, torch
@pytest.mark.parametrize("number", range({tests}))
def test_it(number):
    assert torch.nn.Linear(4, 4).cuda()(torch.ones(4, device="cuda")).sum().isfinite()
"""
SUITES = {
    "kornia": "--device {} tests/color tests/morphology tests/geometry/camera "
    "tests/geometry/epipolar tests/geometry/liegroup",
    "botorch": "test/posteriors test/sampling/test_normal.py test/acquisition/test_analytic.py "
    "test/acquisition/test_monte_carlo.py test/models/transforms",
    "timm": "tests/test_layers.py tests/test_layers_pool.py",
}
group, launcher, *options = sys.argv[1:]


@dataclasses.dataclass
class Measured:
    seconds: float
    peak_bytes: int  # Of the process itself, without its children.
    output: str


def measure(*command: object, statuses: tuple[int, ...] = (0,)) -> Measured:
    with tempfile.TemporaryFile("w+") as log:
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            status = pathlib.Path(f"/proc/{process.pid}/status").read_text()
            with contextlib.suppress(IndexError):  # It has just ended.
                peak = int(status.split("VmHWM:")[1].split()[0]) * 1024
            time.sleep(min(0.02, (time.perf_counter() - started) / 100))
        taken = time.perf_counter() - started
        log.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{command} exited with status {process.returncode}:\n{log.read()}")
        return Measured(taken, peak, log.read())


def run(*arguments: object) -> Measured:
    return measure(launcher, "run", *options, *arguments)


def light_cases(folder: pathlib.Path, count: int) -> list[object]:
    (folder / "light").mkdir(parents=True)
    for number in range(count):
        (folder / f"light/{number}.py").write_text(LIGHT)
    return ["light", "--cases", folder]


def start(folder: pathlib.Path) -> None:
    case = [*light_cases(folder, 1), "--jobs", 1]
    run(*case)
    table.compare(
        "One more isolated run of a light case",
        "An interpreter that imports torch and Dynamo",
        lambda: (run(*case, "--repeat", 201).seconds - run(*case).seconds) / 200,
        lambda: measure(sys.executable, "-c", "import torch, torch._dynamo").seconds,
        rounds=3,
    )
    listing = statistics.median(measure(launcher, "list").seconds for _ in range(11))
    print(f"| `./crosswire list`, with nothing to build | | {table.seconds(listing)} | | |")


def checkout(revision: str, folder: pathlib.Path) -> pathlib.Path:
    (tree := folder / revision).mkdir()
    measure("git", "-C", HERE.parents[1], "archive", "-o", folder / "tree.tar", revision)
    measure("tar", "-xf", folder / "tree.tar", "-C", tree)
    return tree / "crosswire"


def build(folder: pathlib.Path) -> None:
    def seconds(revision: str) -> float:
        """In a checkout of its own, with a cache that has the tools and nothing built."""
        command = "env", f"CROSSWIRE_CACHE_DIR={folder / 'cache'}", checkout(revision, folder)
        measure(*command, "list")
        output = measure(*command, "exec", "--python", sys.executable, "--", "true").output
        # The first build is that of the emulator, the probes and the worker.
        return float(output.split("built in ")[1].split()[0])

    table.row(
        "The build for a new PyTorch", "That of 2a3f547", [(seconds("HEAD"), seconds("2a3f547"))]
    )


def library(folder: pathlib.Path) -> None:
    def judge(*arguments: object) -> tuple[float, list[dict[str, Any]]]:
        taken = run("--json", folder / "report.json", *arguments).seconds
        return taken, json.loads((folder / "report.json").read_text())["results"]

    judge()
    (before, ours), (fresh, theirs), (after, _) = judge(), judge("--no-fork"), judge()
    warm = (before + after) / 2  # The machine's speed may drift during the slow run.
    if differing := [
        a["case"] for a, b in zip(ours, theirs, strict=True) if a["verdict"] != b["verdict"]
    ]:
        sys.exit(f"--no-fork gives other verdicts for {differing}")
    table.row(f"The library's {len(ours)} cases, warm", "`--no-fork`", [(warm, fresh)])

    # pytest can run only the scripts that need no ranks, and no variables set before the import.
    paths = {
        r["case"]: HERE.parents[1] / f"cases/{r['case'].replace('-', '_')}.py"
        for r in ours
        if r["verdict"] != "skip"
    }
    paths = {
        case: path
        for case, path in paths.items()
        if path.exists() and not re.search(r"\n# (env|ranks)", path.read_text())
    }
    (folder / "paths.json").write_text(json.dumps([str(path) for path in paths.values()]))
    install = "-m", "pip", "install", "--no-deps", "--target", folder / "site"
    measure(sys.executable, *install, "pytest-forked==1.6.0", "py==1.11.0")
    forked = measure(
        *(launcher, "exec", *options, "--count", 3, "--", "sh", "-c"),
        'PYTHONPATH=$PYTHONPATH:$0/site BENCHMARK_FOLDER=$0 OMP_NUM_THREADS=1 exec "$@"',
        *(folder, "python", "-m", "pytest", "-qp", "no:cacheprovider", "--forked", "-n", "auto"),
        HERE / "forked_scripts.py",
        statuses=(0, 1),
    )
    passes = sum(r["verdict"] == "pass" for r in ours if r["case"] in paths)
    # With no probes, a case whose fault is only a finding passes too.
    if int(re.findall(r"(\d+) passed", forked.output)[-1]) < passes:
        sys.exit(f"expected {passes} passes from pytest-forked:\n{forked.output}")
    table.row(
        f"{len(paths)} of its scripts", "pytest-forked", [(run(*paths).seconds, forked.seconds)]
    )


def release(folder: pathlib.Path) -> None:
    """The cases that 2a3f547 could run with no GPU. Its Inductor made C++ kernels."""
    old = checkout("2a3f547", folder), "run", "--python", sys.executable
    measure(*old, "--json", folder / "report.json")
    results = json.loads((folder / "report.json").read_text())["results"]
    cases = [result["case"] for result in results if result["verdict"] != "skip"]
    run(*cases)
    table.compare(
        f"The {len(cases)} cases that 2a3f547 could run, warm",
        "2a3f547",
        lambda: run(*cases).seconds,
        lambda: measure(*old, *cases).seconds,
        rounds=3,
    )


def scale(folder: pathlib.Path) -> None:
    few, many = (
        run(*light_cases(folder / str(count), count), "--json", folder / "report.json")
        for count in (1_000, 10_000)
    )
    table.row("10,000 cases", "1,000", [(many.seconds, few.seconds)])
    table.row(
        "The harness's memory for them",
        "1,000",
        [(many.peak_bytes, few.peak_bytes)],
        table.megabytes,
    )

    (script := folder / "million.py").write_text(MILLION)
    for results in "dropped", "on two streams", "kept":
        alone = measure(launcher, "exec", *options, "--", "python", script, results)
        checked = measure(launcher, "check", *options, script, results)
        own, watched = (
            int(next(filter(str.isdigit, one.output.splitlines()))) for one in (alone, checked)
        )
        table.row(
            f"Memory of a `check` of a million operators, results {results}",
            "The script under `exec`",
            [(watched + checked.peak_bytes, own)],
            table.megabytes,
        )


def job(backend: str, work: str, each: int = 2, nodes: int = 1) -> list[float]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        where = "--master-addr", "127.0.0.1", "--master-port", free.getsockname()[1]
    checked = launcher, "check", *options, "--devices", "emulated", "--nodes", nodes, "--"
    output = measure(
        *(checked if backend == "nccl" else ()),
        *(sys.executable, "-m", "torch.distributed.run", *where, "--nnodes", nodes),
        *("--nproc-per-node", each, HERE / "rank_job.py", backend, work),
    ).output
    return list(map(float, output.split("figures:")[1].splitlines()[0].split()))


def ranks(folder: pathlib.Path) -> None:
    table.compare(
        "A checked DDP step of ResNet-18, on two ranks",
        "CPU tensors and Gloo",
        lambda: job("nccl", "resnet")[0],
        lambda: job("gloo", "resnet")[0],
        rounds=3,
    )
    (few, few_bytes), (many, many_bytes) = job("nccl", "small", 8), job("nccl", "small", 8, 4)
    table.row("A small DDP step on 32 ranks, in four nodes", "8 ranks", [(many, few)])
    table.row("The ranks' memory for it", "8 ranks", [(many_bytes, few_bytes)], table.megabytes)
    early, late = job("nccl", "collectives")
    table.row(
        "A rank's memory after 100,000 collectives", "10,000", [(late, early)], table.megabytes
    )


def shift(folder: pathlib.Path) -> None:
    def seconds(option: str, tests: int) -> float:
        (suite := folder / "test_many.py").write_text(SUITE.format(tests=tests))
        pytest = "python", "-m", "pytest", "-q", "-p", "no:cacheprovider", option, suite
        return measure(launcher, "exec", *options, "--", *pytest).seconds

    plain, shifted = seconds("--crosswire", 2000), seconds("--crosswire-shift", 2000)
    table.row("2,000 small tests, shifted", "`pytest --crosswire`", [(shifted, plain)])
    table.row("20,000 of them, shifted", "2,000", [(seconds("--crosswire-shift", 20000), shifted)])


def suites(folder: pathlib.Path) -> None:
    if "SUITES" not in os.environ:
        sys.exit("set SUITES to a folder of the projects' sources; see docs/performance.md")
    table.stay_on_one_core()
    os.environ["PYTHONPATH"] = f"{HERE}:{os.environ.get('PYTHONPATH', '')}"

    def seconds(project: str, device: str) -> float:
        os.chdir(pathlib.Path(os.environ["SUITES"], project))
        checked = device == "cuda"
        output = measure(
            *((launcher, "exec", *options, "--") if checked else ()),
            *("env", "OMP_NUM_THREADS=1", f"TORCH_DEVICE={device}", sys.executable, "-m", "pytest"),
            *("-q", "--tb=no", "-o", "addopts=", "-p", "no:cacheprovider", "-p", "suite_clock"),
            *SUITES[project].format(device).split(),
            *["--crosswire"] * checked,
            statuses=(0, 1),
        ).output
        return float(output.split("figures:")[1].split()[0])

    for project in SUITES:
        ours, theirs = (functools.partial(seconds, project, device) for device in ("cuda", "cpu"))
        table.compare(
            f"{project}'s tests, under `pytest --crosswire`", "CPU tensors", ours, theirs, rounds=3
        )


with tempfile.TemporaryDirectory() as scratch:
    table.heading()
    groups = start, build, library, release, scale, ranks, shift, suites
    {one.__name__: one for one in groups}[group](pathlib.Path(scratch))

"""`pytest --crosswire`, on a suite that was written for two GPUs."""

import re
from xml.etree import ElementTree

import pytest

from driver import THIS_PYTHON, check, crosswire, run_pytest

SUITE = """\
import pytest, torch
from conftest import COUNT_AT_START

make = torch.compile(lambda: torch.randn(2, device="cuda"))

@pytest.mark.skipif(COUNT_AT_START < 2, reason="needs 2 GPUs")
def test_two():
    assert torch.ones(1, device="cuda:1").device.index == 1

@pytest.mark.requires_multigpu(3)
def test_three():
    torch.ones(1, device="cuda:2")

@pytest.mark.requires_multigpu(n=4)
def test_four():
    raise AssertionError

@pytest.mark.requires_multigpu
class TestFindings:
    def test_mixes(self):
        torch.ones(1, device="cuda:0") + torch.ones(1, device="cuda:1")

    def test_expects_the_mix(self):
        with pytest.raises(RuntimeError):
            torch.ones(1, device="cuda:0") + torch.ones(1, device="cuda:1")

    def test_gap(self):
        with pytest.raises(Exception):
            torch.cuda.utilization()

    def test_warms_the_graph(self):
        make()

    @pytest.mark.parametrize("time", [1, 2])
    def test_silently_wrong(self, time):
        with torch.cuda.device(1):
            make()
"""


def write_suite(folder):
    (folder / "conftest.py").write_text("import torch\nCOUNT_AT_START = torch.cuda.device_count()")
    (folder / "test_suite.py").write_text(SUITE)


@pytest.fixture
def suite(tmp_path):
    write_suite(tmp_path)
    return tmp_path


def outcomes(folder):
    tests = ElementTree.parse(folder / "out.xml").iter("testcase")
    return {t.get("name"): (t[0].tag, t[0].text) if len(t) else ("passed", "") for t in tests}


@pytest.mark.parametrize("workers", [[], ["-n", "2", "--dist", "loadscope"]])
def test_the_tests_run_and_findings_land_on_their_own(suite, workers):
    if workers:
        pytest.importorskip("xdist")
    done = run_pytest(suite, "--crosswire", "--crosswire-count", "3", *workers)
    results = outcomes(suite)
    assert {name: outcome for name, (outcome, _) in results.items()} == {
        "test_two": "passed",
        "test_three": "passed",
        "test_four": "skipped",
        "test_mixes": "failure",
        "test_expects_the_mix": "passed",
        "test_gap": "skipped",
        "test_warms_the_graph": "passed",
        "test_silently_wrong[1]": "failure",
        "test_silently_wrong[2]": "failure",
    }, done.stdout
    assert done.returncode == 1
    assert "cross-device-op (error)" in results["test_mixes"][1]
    assert "guard-missing (error)" in results["test_silently_wrong[2]"][1]
    assert "test_suite.py:4" in results["test_silently_wrong[2]"][1]
    assert "lacks NVML's figures" in results["test_gap"][1]
    assert "devices used: cuda:0, cuda:1, cuda:2; graphs compiled: 1" in done.stdout


def test_without_the_flag_the_marker_skips(suite):
    assert run_pytest(suite, "--strict-markers").returncode == 0
    assert {outcome for outcome, _ in outcomes(suite).values()} == {"skipped"}


def test_a_run_that_skipped_everything_is_not_a_pass(suite):
    assert run_pytest(suite, "--crosswire", "-k", "gap or four").returncode == 125


def test_a_count_without_the_flag_is_refused(tmp_path):
    done = run_pytest(tmp_path, "--crosswire-count", "3")
    assert (done.returncode, "go with --crosswire" in done.stderr) == (4, True)


def test_check_runs_a_suite_too(suite):
    outcome = check(suite, "-m", "pytest", "-k", "mix")
    assert [f["location"] for f in outcome.findings("-m pytest")] == [f"{suite}/test_suite.py:21"]


@pytest.mark.parametrize("flags", [[], ["--crosswire"]], ids=["off", "on"])
def test_under_exec_graphs_are_counted_only_if_the_probes_are_on(suite, flags):
    command = "python", "-m", "pytest", "-k", "warms_the_graph", *flags
    done = crosswire("exec", *THIS_PYTHON, "--", *command, cwd=suite)
    assert done.returncode == 0, done.stdout
    assert ("the probes were off" in done.stdout) == (not flags)
    assert re.findall(r"graphs compiled: (\d+)", done.stdout) == ["1"] * len(flags)


FIXTURES_AND_MARKS = """\
import contextlib, pytest, torch

@pytest.fixture(scope="module", params=[(), Exception], ids=["raised", "caught"])
def graph(request):
    with contextlib.suppress(request.param):
        return torch.cuda.utilization()

def test_first_user(graph): pass
def test_second_user(graph): pass
def test_plain(): torch.ones(1, device="cuda:1")

@pytest.mark.xfail(strict=True)
def test_expects_a_finding():
    make = torch.compile(lambda: torch.randn(2, device="cuda"))
    for index in 0, 1:
        with torch.cuda.device(index):
            make()
"""


def test_a_fixtures_gap_skips_all_its_users_and_xfail_marks_a_finding_as_expected(tmp_path):
    (tmp_path / "test_it.py").write_text(FIXTURES_AND_MARKS)
    done = run_pytest(tmp_path, "--crosswire")
    assert (done.returncode, "1 passed, 4 skipped, 1 xfailed" in done.stdout) == (0, True), (
        done.stdout
    )
    outcome = check(tmp_path, "--", "pytest", "test_it.py")
    assert (outcome.status, outcome.report["results"][0]["tests_skipped"]) == (0, 4), (
        outcome.console
    )


MIXES = """\
import gc, io, sys, pytest, torch
import torch.nn.functional as F

def loaded():
    file = io.BytesIO()
    torch.save(torch.ones(1, 2, 2), file)
    return torch.load(io.BytesIO(file.getvalue()), map_location="cuda:0")

def gradient():
    leaf = torch.ones(1, 2, 2, device="cuda", requires_grad=True)
    leaf.exp().sum().backward()
    return leaf.grad

MAKERS = {
    "factory": lambda: torch.empty(1, 2, 2, device="cuda"),
    "moved": lambda: torch.ones(1, 2, 2).cuda(),
    "unboxed": lambda: (torch.ones(1, 2, 2, device="cuda")
                        * 2),
    "empty": lambda: torch.ones(0, 2, 2, device="cuda"),
    "loaded": loaded,
    "gradient": gradient,
}
USES = {
    "kernel": lambda a, b: b + a,
    "composite": lambda a, b: F.scaled_dot_product_attention(b, a, b),
}

@pytest.fixture(autouse=True)
def free_what_the_last_failure_holds():
    for name in "last_exc", "last_value", "last_traceback":
        vars(sys).pop(name, None)
    gc.collect()
    assert torch.cuda.memory_allocated(1) == 0

@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("maker", MAKERS)
def test_mix(maker, use):
    first = MAKERS[maker]()
    younger = [torch.ones(1, device="cuda") for _ in range(40 * (use == "kernel"))]
    view = first[:]
    USES[use](view, torch.ones(view.shape, device="cuda:1"))

def test_how_it_was_watched():
    from crosswire_probes import _native
    print("at the door:", _native.watch_every_operator())
"""


def test_a_suite_that_is_watched_at_the_door_gets_the_same_findings(tmp_path, monkeypatch):
    (tmp_path / "test_it.py").write_text(MIXES)
    texts = []
    for is_at_door in True, False:
        if not is_at_door:
            monkeypatch.setenv("RANK", "0")
        done = run_pytest(tmp_path, "--crosswire", "--crosswire-devices=emulated", "-s")
        assert f"at the door: {is_at_door}" in done.stdout
        results = [text for name, (_, text) in outcomes(tmp_path).items() if "mix" in name]
        texts.append([re.sub(r"(?s).*(?=cross-device-op)", "", text) for text in results])
    assert texts[0] == texts[1]
    assert [text.count("made at") for text in texts[0]] == [1] * 12, texts[0]


LATE_RANK = """\
import subprocess, sys, torch
import torch.distributed as dist

def test_it(tmp_path):
    early = torch.ones(4).to({device!r})
    join = f"init_process_group('gloo', 'file://{{tmp_path}}/store', world_size=2, rank=%d)"
    other = f"import torch.distributed as d; d.{{join % 0}}; d.barrier()"
    with subprocess.Popen([sys.executable, "-c", other]):
        eval("dist." + join % 1)
        dist.barrier()
        dist.destroy_process_group()
"""


@pytest.mark.parametrize(("device", "status"), [("cuda", 125), ("cuda:1", 0)])
def test_a_rank_that_the_door_could_have_misjudged_is_no_pass(tmp_path, device, status):
    (tmp_path / "test_it.py").write_text(LATE_RANK.format(device=device))
    done = run_pytest(tmp_path, "--crosswire", "--crosswire-devices=emulated")
    assert (done.returncode, "set RANK" in done.stdout) == (status, bool(status)), done.stdout

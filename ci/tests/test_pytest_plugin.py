"""`pytest --crosswire`, on a suite that was written for two GPUs."""

from xml.etree import ElementTree

import pytest

from driver import check, run_pytest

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

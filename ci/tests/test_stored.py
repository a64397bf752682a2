"""What the first release wrote still opens, whole. search_test.cc has its bisect journal."""

import json
import shutil

import pytest

from driver import ROOT, THIS_PYTHON, check, crosswire, run

STORED = ROOT / "ci/tests/stored"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(STORED, tmp_path / "project")


def test_a_report_keeps_every_field_and_gives_every_format(project):
    formats = (
        "--json",
        "out.json",
        "--junit",
        "out.xml",
        "--html",
        "out.html",
        "--markdown",
        "out.md",
    )
    assert crosswire("merge", "run-1.json", *formats, cwd=project).returncode == 1
    old, new = (json.loads((project / name).read_text()) for name in ("run-1.json", "out.json"))
    assert new["results"] == old["results"]
    for name in "out.xml", "out.html", "out.md":
        assert "cross-device aten::add.Tensor" in (project / name).read_text()


def test_its_cases_keep_their_verdicts_and_it_serves_as_their_baseline(project):
    options = "--cases", "cases", "--baseline", "run-1.json", "--strict", *THIS_PYTHON
    outcome = run(project, "mine/mixes", "mine/passes", "mine/skips", *options, cwd=project)
    assert outcome.status == 0, outcome.console
    assert all(result["as_in_baseline"] for result in outcome.report["results"])


def test_a_saved_case_is_known_from_the_release_that_it_was_saved_on(project):
    outcome = run(project, "mine/stale-graph", "--cases", project / "cases", *THIS_PYTHON)
    release = tuple(map(int, outcome.report["torch"].split(".")[:2]))
    assert outcome["stale-graph"]["verdict"] == ("known" if release >= (2, 13) else "fail")


def test_a_baseline_excuses_its_failure_and_no_new_one(project):
    assert check(project, "--baseline", "baseline-1.json", "repro.py").status == 0
    with (project / "repro.py").open("a") as script:
        script.write("torch.ones(2, device=0) @ torch.ones(2, device=1)\n")
    outcome = check(project, "--baseline", "baseline-1.json", "repro.py")
    assert (outcome.status, "1 newly wrong" in outcome.console) == (1, True)

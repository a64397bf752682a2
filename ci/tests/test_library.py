"""The whole library in one run, which shares one import of PyTorch."""

import json
import re

import pytest

import verdict_table
from driver import ROOT, THIS_PYTHON, run


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    return run(tmp_path_factory.mktemp("library"), "--count", 3, *THIS_PYTHON)


def in_matrix(build):
    release = build.partition("+")[0]
    matrix = json.loads((ROOT / "reports/matrix.json").read_text())["results"]
    return verdict_table.judgements([result for result in matrix if result["build"] == release])


def test_each_verdict_and_its_findings_are_the_measured_ones(outcome):
    assert (outcome.status, outcome.report["unattached_probes"]) == (0, []), outcome.console
    measured = in_matrix(outcome.report["torch"])
    for result in outcome.report["results"]:
        if result["verdict"] == "skip":
            assert re.search("needs (real|a) CUDA", result["message"]), result
        elif result["case"] in measured:
            assert verdict_table.judgements([result])[result["case"]] == measured[result["case"]]


def test_verdicts_and_findings_are_those_that_a_gpu_gave(outcome):
    on_gpu = verdict_table.on_split(ROOT / "fixtures/emulated/verdicts.tsv")
    then, now = in_matrix(verdict_table.BUILD), in_matrix(outcome.report["torch"])
    assert verdict_table.differences(on_gpu, then) == []
    # This run's release is another, so the cases that changed between the two are left out.
    live = verdict_table.judgements(outcome.report["results"])
    unchanged = {case: one for case, one in live.items() if then.get(case) == now.get(case)}
    assert verdict_table.differences(on_gpu, unchanged) == []


def test_each_blamed_cache_is_confirmed_and_no_pass_is_blamed(outcome):
    for result in outcome.report["results"]:
        errors = outcome.findings(result["case"])
        if result["verdict"] == "pass":
            assert errors == [], result
        assert all(error.get("confirmed", True) for error in errors if result["verdict"] == "known")


def test_a_right_recompile_is_a_note_that_names_both_devices(outcome):
    note = outcome["guard/device-index"]["findings"][0]
    assert (note["kind"], note["expected"], note["actual"]) == ("guard-failed", "cuda:0", "cuda:1")

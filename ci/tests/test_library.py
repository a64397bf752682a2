"""The whole library in one run, which shares one import of PyTorch."""

import json
import re

import pytest

from driver import ROOT, THIS_PYTHON, run


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    return run(tmp_path_factory.mktemp("library"), "--count", 3, *THIS_PYTHON)


def test_each_verdict_is_the_measured_one(outcome):
    assert (outcome.status, outcome.report["unattached_probes"]) == (0, []), outcome.console
    matrix = json.loads((ROOT / "reports/matrix.json").read_text())["results"]
    measured = {r["case"]: r["verdict"] for r in matrix if r["build"] == outcome.report["torch"]}
    for result in outcome.report["results"]:
        if result["verdict"] == "skip":
            assert re.search("needs (real|a) CUDA", result["message"]), result
        elif result["case"] in measured:
            assert result["verdict"] == measured[result["case"]], result


def test_each_failure_names_its_cause_or_its_devices_and_no_pass_is_blamed(outcome):
    for result in outcome.report["results"]:
        errors = outcome.findings(result["case"])
        if result["verdict"] == "pass" and not result["case"].startswith("reference/"):
            assert errors == [], result
        if result["verdict"] == "known" and not result["findings"]:
            assert {"0", "1"} <= set(re.findall(r"cuda:(\d)", result["message"])), result
        assert all(error.get("confirmed", True) for error in errors if result["verdict"] == "known")


def test_a_right_recompile_is_a_note_that_names_both_devices(outcome):
    note = outcome["guard/device-index"]["findings"][0]
    assert (note["kind"], note["expected"], note["actual"]) == ("guard-failed", "cuda:0", "cuda:1")

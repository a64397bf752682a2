"""What `bisect` and `hunt` find in real releases."""

import json

import pytest

from driver import crosswire


def report_of(folder, *arguments):
    done = crosswire(*arguments, "--devices", "emulated", "--json", folder / "out.json")
    assert (folder / "out.json").exists(), done.stderr
    return json.loads((folder / "out.json").read_text())


def changes(folder, case, start):
    report = report_of(folder, "bisect", case, "--from", start, "--to", "2.13.0")
    return {(one["change"], one["first_new"]): one for one in report["bisect"]["changes"]}


def test_the_key_gained_the_device_in_2_7_0(tmp_path):
    found = changes(tmp_path, "cache/no-input-graph", "2.6.0")
    assert list(found) == [("fixed", "2.7.0")]
    evidence = found["fixed", "2.7.0"]["evidence"]
    assert "FXGraphCache's key gained default_cuda_device_index" in evidence


def test_a_scan_finds_a_bug_that_neither_end_has(tmp_path):
    found = changes(tmp_path, "cache/no-input-graph", "2.3.1")
    assert list(found) == [("broken", "2.5.0"), ("fixed", "2.7.0")]


def test_a_new_cache_broke_the_cpu_input_case(tmp_path):
    found = changes(tmp_path, "cache/cpu-input-graph", "2.6.0")
    assert (
        "a failure appeared: cache-key-collision in AOTAutogradCache"
        in found["broken", "2.7.0"]["evidence"]
    )


def test_report_000_changed_its_symptom(tmp_path):
    assert ("changed", "2.4.0") in changes(tmp_path, "replica/compiled-module", "2.3.1")


@pytest.mark.parametrize(
    ("release", "cause", "setting"),
    [
        ("2.6.0", "cache-key-collision in FXGraphCache", "no input"),
        ("2.13.0", "cache-key-collision in AOTAutogradCache", "a CPU input"),
    ],
)
def test_a_hunt_rediscovers_the_cache_key_bugs(tmp_path, release, cause, setting):
    report = report_of(tmp_path, "hunt", "--torch", release, "--cases", tmp_path, "--trials", 20)
    (case,) = [
        g["case"] for g in report["hunt"]["groups"] if g["cause"] == cause and setting in g["with"]
    ]
    saved = report_of(tmp_path, "run", case, "--torch", release, "--cases", tmp_path)
    assert saved["summary"]["known"] == 1

"""--shard and merge."""

import json

import pytest

from driver import THIS_PYTHON, crosswire, write_case

NAMES = "abcdef"


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    for name in NAMES:
        write_case(folder, name, f"assert {name != 'c'}", "devices = 3" if name == "a" else "")
    files = [folder / f"{index}.json" for index in (1, 2, 3)]
    for index, file in enumerate(files, 1):
        options = "--cases", folder, "--shard", f"{index}/3", "--json", file
        crosswire("run", "mine", *options, *THIS_PYTHON)
    return files


def test_merging_gives_each_case_once_and_the_whole_runs_status(shards, tmp_path):
    done = crosswire("merge", *reversed(shards), "--json", tmp_path / "all.json")
    report = json.loads((tmp_path / "all.json").read_text())
    assert [result["case"] for result in report["results"]] == [f"mine/{n}" for n in NAMES]
    assert (done.returncode, report["summary"]["pass"], report["devices"]) == (1, 5, 3)
    assert crosswire("merge", *shards, "--baseline", tmp_path / "all.json").returncode == 0
    assert "not a shard's report" in crosswire("merge", tmp_path / "all.json").stderr


def test_a_missing_or_doubled_shard_is_refused(shards):
    for files, cause in (shards[::2], "missing: 2"), ([*shards, shards[0]], "1/3 is given twice"):
        done = crosswire("merge", *files)
        assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True), done.stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda report: report.update(torch="2.3.1"), "torch is"),
        (lambda report: report.update(provider="split"), "provider is"),
        (lambda report: report.update(seed=1), "seed is"),
        (lambda report: report.update(interrupted=True), "interrupted"),
        (lambda report: report["shard"].update(count=4), "shard/count is"),
        (lambda report: report["shard"].update(selection="0"), "files differ"),
        (lambda report: report["shard"]["cases"].append("z"), "exactly its shard's cases"),
    ],
)
def test_a_mismatched_shard_is_refused(shards, tmp_path, change, cause):
    report = json.loads(shards[0].read_text())
    change(report)
    (tmp_path / "1.json").write_text(json.dumps(report))
    done = crosswire("merge", tmp_path / "1.json", *shards[1:])
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr

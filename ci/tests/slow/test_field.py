"""Each case in field/ fails on its library's release, and passes with its own fix alone."""

import collections
import csv
import functools
import subprocess
import sys

import pytest

from driver import ROOT, crosswire, run

FIXES = collections.defaultdict(list)
with (ROOT / "reports/shift_fixes.tsv").open() as table:
    for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE):
        FIXES[f"field/{row['case']}"].append(row)


@pytest.fixture(scope="module")
def environment_for(tmp_path_factory):
    @functools.cache
    def make(packages):
        folder = tmp_path_factory.mktemp("library")
        subprocess.run([sys.executable, "-m", "venv", "--system-site-packages", folder], check=True)
        install = folder / "bin/python", "-m", "pip", "install", "--quiet", "--no-compile"
        # If it was installed already, the copy that is changed must still be our own.
        for options in [], ["--no-deps", "--ignore-installed"]:
            subprocess.run([*install, *options, *packages.split()], check=True)
        return folder

    return make


def verdict_of(case, environment):
    outcome = run(environment, case, "--python", environment / "bin/python")
    assert outcome.report["unattached_probes"] == []
    return outcome[case]["verdict"]


def test_each_case_has_a_fix():
    assert {line.split()[0] for line in crosswire("list", "field").stdout.splitlines()} == {*FIXES}


@pytest.mark.parametrize("case", FIXES)
def test_the_bug_is_live_and_its_fix_cures_it(environment_for, case):
    environment = environment_for(FIXES[case][0]["packages"])
    assert verdict_of(case, environment) == "known"
    (path,) = environment.glob(f"lib/python*/site-packages/{FIXES[case][0]['file']}")
    original = path.read_text()
    lines = original.split("\n")
    for fix in FIXES[case]:
        at = int(fix["line"]) - 1
        assert fix["replace"] in lines[at]
        lines[at] = lines[at].replace(fix["replace"], fix["with"], 1)
    path.write_text("\n".join(lines))
    try:
        assert verdict_of(case, environment) == "fixed"
    finally:
        path.write_text(original)

"""`bisect` and `matrix`, over builds that are one interpreter under several names."""

import json
import signal
import subprocess
import sys

import pytest

from driver import CROSSWIRE, crosswire, wait_until, write_case

BODY = """
import pathlib, sys, time
import torch

torch.ones(1, device="cuda:1")
here = pathlib.Path(__file__).parent
build = pathlib.Path(sys.executable).parent.name
with (here / "ran").open("a") as log:
    print(build, file=log)
while (here / f"hold-{build}").exists():
    time.sleep(0.1)
assert build >= "d", "the bug"
"""


@pytest.fixture
def builds(tmp_path):
    """Of a to d, b cannot be set up."""
    for name in "acd":
        (tmp_path / name).mkdir()
        (tmp_path / name / "python").symlink_to(sys.executable)
    # Through a link, a virtual environment's Python looks for that environment beside the link.
    if sys.prefix != sys.base_prefix:
        for name in "pyvenv.cfg", "lib":
            (tmp_path / name).symlink_to(f"{sys.prefix}/{name}")
    (tmp_path / "builds").write_text("".join(f"{name}/python\r\n" for name in "abcd"))
    # A header that is wrong about every build must not matter.
    write_case(tmp_path, "x", BODY, 'known = [{ versions = ">=2", signature.message = "bug" }]')
    return "--builds", tmp_path / "builds", "--cases", tmp_path, "--json", tmp_path / "out.json"


def test_it_resumes_after_an_interrupt_and_names_the_change(tmp_path, builds):
    ran, hold = tmp_path / "mine/ran", tmp_path / "mine/hold-c"
    hold.touch()
    with subprocess.Popen([CROSSWIRE, "bisect", "mine/x", *builds]) as process:
        wait_until(lambda: ran.exists() and "c" in ran.read_text())
        process.send_signal(signal.SIGTERM)
    assert process.returncode == -signal.SIGTERM
    hold.unlink()
    done = crosswire("bisect", "mine/x", *builds, "--junit", tmp_path / "out.xml")
    assert (done.returncode, sorted(ran.read_text().split())) == (0, list("accd"))
    answer = json.loads((tmp_path / "out.json").read_text())["bisect"]
    found = answer["last_old"], answer["first_new"], answer["change"]
    assert found == ("c/python", "d/python", "fixed")
    assert done.stdout.endswith(answer["markdown"])
    assert "resuming after 2 steps" in done.stderr
    assert (tmp_path / "out.xml").read_text().count("<testsuite ") == len(answer["steps"])


def test_a_script_that_never_changes_exits_1(tmp_path, builds):
    done = crosswire("bisect", "mine/x.py", *builds, "--to", "c/python", cwd=tmp_path)
    assert done.returncode == 1
    assert "no change: mine/x.py fails alike on all 2 builds" in done.stdout
    assert "b/python  not judged: " in done.stdout


def test_a_matrix_counts_an_unusable_build_as_skips_and_keeps_old_columns(tmp_path, builds):
    table = tmp_path / "table.md"
    assert crosswire("matrix", "mine", *builds, "--to", "b/python").returncode == 0
    more = "--from", "d/python", "--keep", tmp_path / "out.json", "--markdown", table
    assert crosswire("matrix", "mine", *builds, *more, "--no-skips").returncode == 1
    assert "| Case | a/python | b/python | d/python |" in table.read_text()
    assert "| mine/x | known | skip | fixed |" in table.read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("cache --releases 2.6,2.7", 2, "bisect takes one"),
        ("absent.py", 2, "no file absent.py"),
        ("cache/fake-tensor --releases 2.6,2.7 --from 2.7 --to 2.6", 2, "swap them"),
        ("cache/fake-tensor --releases 2.6,2.7 --from 2.5", 2, "there are 2.6.0 2.7.0"),
        ("cache/fake-tensor --releases 2.6,2.6.0", 2, "twice"),
        ("cache/fake-tensor --find-fix", 2, "--step"),
        ("--step", 128, "SUBJECT"),
        ("--step cache/fake-tensor", 128, "--python PATH or --overlay"),
        ("--step cache/fake-tensor --pyton x", 128, "did you mean --python?"),
        ("--step cache/fake-tensr --python python3", 128, "did you mean cache/fake-tensor?"),
        ("--step cache/fake-tensor --python /no/python", 128, "no such program"),
        ("--step cache/fake-tensor --overlay /", 128, "torch/__init__.py"),
        ("--step cache/fake-tensor --python /bin/true", 125, "did not answer"),
    ],
)
def test_a_refusal_names_its_cause(arguments, status, cause):
    done = crosswire("bisect", *arguments.split())
    assert (done.returncode, cause in done.stderr) == (status, True), done.stderr

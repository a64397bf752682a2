"""The formats, baselines and reruns."""

import json
import os
import pty
import shlex
import subprocess
from xml.etree import ElementTree

import pytest

from driver import CROSSWIRE, ROOT, THIS_PYTHON, crosswire, run, run_mine, write_case

MARKUP = "</script><b>|`x` ]]> 100%\n::error::\x1b[31m\uffff"
SAMPLES = {
    "passes": ("pass", ""),
    "fails": (f"import os\nos.write(1, b'\\xff\\0')\nraise ValueError({MARKUP!r})", ""),
    "crashes": ("import os\nos.abort()", ""),
    "skips": ("pass", 'real_cuda = "a <reason>"'),
    "known": ("assert 0, 'old'", 'known = [{ versions = ">=2", signature.message = "old" }]'),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    for name, (body, header) in SAMPLES.items():
        write_case(folder, name, body, header)
    (folder / "summary.md").write_text("before\n")
    files = "--junit", "r.xml", "--markdown", "r.md", "--html", "r.html", "--github"
    variables = {"GITHUB_STEP_SUMMARY": "summary.md", "GITHUB_WORKSPACE": str(folder)}
    outcome = run_mine(folder, *files, "--seed", 7, cwd=folder, env=os.environ | variables)
    (folder / "report.json").rename(folder / "old.json")
    (folder / "console.txt").write_text(outcome.console)
    return folder


def test_junit_has_each_verdict_the_setting_and_the_rerun_command(folder):
    (suite,) = ElementTree.parse(folder / "r.xml").getroot()
    counts = [suite.get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["5", "1", "1", "2"]
    setting = {item.get("name"): item.get("value") for item in suite.iter("property")}
    assert [setting[name] for name in ("provider", "devices", "seed")] == ["emulated", "2", "7"]
    assert setting["torch"] == json.loads((folder / "old.json").read_text())["torch"]
    for case in suite.iter("testcase"):
        assert f"rerun: crosswire run {case.get('name')} " in case.findtext("system-out")
    assert "</script><b>|`x` ]]> 100%" in suite.find("testcase/failure").get("message")


def test_each_repeat_has_a_name_of_its_own_in_junit(tmp_path):
    write_case(tmp_path, "a", "pass")
    run_mine(tmp_path, "--repeat", 3, "--junit", tmp_path / "r.xml")
    names = [case.get("name") for case in ElementTree.parse(tmp_path / "r.xml").iter("testcase")]
    assert names == ["mine/a", "mine/a #2", "mine/a #3"]


def test_github_gets_an_annotation_for_each_failure_and_a_summary(folder):
    lines = (folder / "console.txt").read_text().splitlines()
    token = lines[0].removeprefix("::stop-commands::")
    crash, failure, skips = lines[lines.index(f"::{token}::") + 1 :]
    assert crash.startswith("::error title=mine/crashes::")
    assert failure.startswith("::error file=mine/fails.py,line=7,title=mine/fails::")
    assert "100%25" in failure
    assert skips.startswith("::warning ")
    markdown = (folder / "r.md").read_text()
    assert (folder / "summary.md").read_text() == f"before\n{markdown}\n"
    assert "**mine/skips**: needs real CUDA for a \\<reason\\>" in markdown
    assert (folder / "r.html").read_text().count("</script>") == 2


def test_github_gets_no_more_errors_than_it_shows_and_the_last_names_the_rest(tmp_path):
    for number in range(12):
        write_case(tmp_path, f"n{number:02}", "assert False")
    lines = run_mine(tmp_path, "--github").console.splitlines()
    errors = [line for line in lines if line.startswith("::error ")]
    assert (len(errors), errors[-1]) == (
        10,
        "::error title=3 more cases::mine/n09%0Amine/n10%0Amine/n11",
    )


def test_a_baseline_excuses_only_the_same_failure(folder, tmp_path):
    for name, (body, header) in SAMPLES.items():
        write_case(tmp_path, name, "\n\n" + body, header)
    assert run_mine(tmp_path, "--baseline", folder / "old.json").status == 0

    write_case(tmp_path, "fails", "raise KeyError('another')")
    write_case(tmp_path, "crashes", "pass")
    write_case(tmp_path, "added", "assert False")
    (tmp_path / "mine/known.py").unlink()
    outcome = run_mine(tmp_path, "--baseline", folder / "old.json")
    assert outcome.status == 1
    assert [
        (change["case"], change["before"], change["after"], change["newly_wrong"])
        for change in outcome.report["baseline"]["changes"]
    ] == [
        ("mine/added", None, "fail", True),
        ("mine/crashes", "error", "pass", False),
        ("mine/fails", "fail", "fail", True),
        ("mine/known", "known", None, False),
    ]
    assert "mine/fails: fail -> fail in another way, newly wrong" in outcome.console


def test_a_report_of_the_first_release_serves_as_a_baseline(folder):
    old = ROOT / "ci/tests/stored/report-1.json"
    options = "--cases", folder, *THIS_PYTHON, "--baseline", old
    outcome = run(folder, "mine/crashes", "mine/skips", *options, "--no-skips")
    assert (outcome.status, outcome["crashes"]["as_in_baseline"]) == (1, True)


def test_rerun_failed_runs_those_cases_as_they_were_run(folder, tmp_path):
    for arguments, cwd in ((), folder), ((folder / "old.json",), tmp_path):
        outcome = run(tmp_path, "--rerun-failed", *arguments, cwd=cwd)
        assert [r["case"] for r in outcome.report["results"]] == ["mine/crashes", "mine/fails"]
        assert (outcome.status, outcome.report["seed"]) == (1, 7)


def test_the_rerun_command_repeats_the_seeds_numbers(tmp_path):
    draw = "print(hash('x'), torch.rand(1).item(), torch.rand(1, device='cuda:1').item())"
    write_case(tmp_path, "a", f"import torch\n{draw}")
    first = run_mine(tmp_path, "--seed", 5)["a"]
    assert run(tmp_path, *shlex.split(first["rerun"])[2:])["a"]["output"] == first["output"]
    assert not set(run_mine(tmp_path)["a"]["output"].split()) & set(first["output"].split())


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_progress_and_colour(folder, no_color):
    ours, theirs = pty.openpty()
    command = [CROSSWIRE, "run", "mine/skips", "--cases", folder, *THIS_PYTHON]
    variables = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run(command, stdout=theirs, stderr=theirs, env=variables)
    shown = os.read(ours, 65536).decode()
    assert "\r\x1b[K[1/1] 0 failing" in shown
    assert ("\x1b[33m" in shown) == (not no_color)
    assert "\x1b" not in (folder / "console.txt").read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "parse error"),
        ("[]", "no schema"),
        ("[" * 10**5 + "]" * 10**5, "too deeply"),
        ('{"schema": 2, "results": []}', "schema 2"),
        ('{"schema": 1, "results": [{"case": "a", "verdict": "ok"}]}', '"ok" is no verdict'),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_baseline_is_refused_before_the_run(tmp_path, text, cause):
    (tmp_path / "old.json").write_text(text)
    done = crosswire("run", "--baseline", tmp_path / "old.json")
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr

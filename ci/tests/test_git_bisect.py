"""Real `git bisect`, on a repository that is made from the installed release's files."""

import importlib.util
import pathlib
import shutil
import subprocess

import pytest

from driver import CROSSWIRE, THIS_PYTHON

TORCH = pathlib.Path(importlib.util.find_spec("torch").origin).parent
FAULT = """
_read_index = _get_device_index
def _get_device_index(device, *args, **kwargs):
    return 0 if isinstance(device, torch.device) else _read_index(device, *args, **kwargs)
"""
MISFIT = """
def _get_device_index(*args, **kwargs):
    return torch._C._a_later_binding()
"""


class Repository:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(TORCH / "nn", folder / "torch/nn", ignore=lambda *_: ["__pycache__"])
        shutil.copy(TORCH / "__init__.py", folder / "torch")
        self.file = folder / "torch/nn/parallel/data_parallel.py"
        self.original = self.file.read_text()
        self.git("init")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def commit(self, addition):
        self.file.write_text(self.original + addition)
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "A change")
        return self.git("rev-parse", "HEAD").strip()

    def bisect(self, old, new, *options):
        self.git("bisect", "start", new, old)
        step = "bisect", "--step", "arguments/output-device", "--overlay", ".", *THIS_PYTHON
        return self.git("bisect", "run", CROSSWIRE, *step, *options)


def test_it_finds_the_planted_commit_and_skips_one_that_does_not_fit(tmp_path):
    repository = Repository(tmp_path)
    commits = [repository.commit(text) for text in ("", "", MISFIT, "", FAULT)]
    log = repository.bisect(commits[0], commits[-1])
    assert f"{commits[4]} is the first bad commit" in log
    assert "its files do not fit this binary" in log
    assert (TORCH / "nn/parallel/data_parallel.py").read_text() == repository.original


def test_a_commit_that_fails_for_another_reason_is_not_marked_bad(tmp_path):
    repository = Repository(tmp_path)
    other = "\ndef _get_device_index(*args, **kwargs):\n    raise ValueError('another bug')\n"
    commits = [repository.commit(text) for text in ("", "", other, "", FAULT)]
    log = repository.bisect(commits[0], commits[-1])
    assert f"{commits[4]} is the first bad commit" in log
    assert "it fails in another way than the failing end" in log


def test_with_find_fix_a_pass_is_new():
    step = "bisect", "--step", "arguments/output-device", "--find-fix", *THIS_PYTHON
    done = subprocess.run([CROSSWIRE, *step], capture_output=True, text=True)
    assert (done.returncode, "so it is new" in done.stdout + done.stderr) == (1, True), done


@pytest.mark.slow
def test_find_fix_inverts_it(tmp_path):
    repository = Repository(tmp_path)
    commits = [repository.commit(text) for text in (FAULT, FAULT, "", "")]
    log = repository.bisect(commits[0], commits[-1], "--find-fix")
    assert f"{commits[2]} is the first bad commit" in log
    assert "this commit fails, so it is old (good)" in log


@pytest.mark.slow
def test_a_commit_that_cannot_be_imported_is_skipped(tmp_path):
    Repository(tmp_path).commit("from torch._C import _a_later_binding")
    step = "bisect", "--step", "arguments/output-device", "--overlay", tmp_path, *THIS_PYTHON
    assert subprocess.run([CROSSWIRE, *step]).returncode == 125

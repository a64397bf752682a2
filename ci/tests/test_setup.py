"""Provisioning, with a stand-in for the package manager, and the advice when there is none."""

import os
import shutil
import subprocess

import pytest

from driver import ROOT, crosswire

BASICS = "bash dirname env flock grep kill mkdir readlink rm sha256sum sleep tail touch"

MANAGER = """#!/bin/sh
echo "$@" >> "$0.calls"
mkdir -p "$4"
sleep 0.3
case "$*" in *broken*) echo "nothing provides broken"; exit 1;; esac
"""


@pytest.fixture
def bare(tmp_path):
    """The environment of a machine with a shell and little else."""
    (tmp_path / "bin").mkdir()
    for program in filter(None, map(shutil.which, BASICS.split())):
        (tmp_path / "bin" / os.path.basename(program)).symlink_to(program)
    return {"PATH": str(tmp_path / "bin"), "CROSSWIRE_CACHE_DIR": str(tmp_path / "a cache")}


@pytest.fixture
def calls(tmp_path, bare):
    (tmp_path / "bin/conda").write_text(MANAGER)
    (tmp_path / "bin/conda").chmod(0o755)
    return tmp_path / "bin/conda.calls"


def provision(environment, spec):
    command = [ROOT / "harness/env/provision.sh", "name", spec]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True)


def test_processes_that_start_together_make_one_environment(bare, calls):
    processes = [provision(bare, "a=1") for _ in range(4)]
    prefixes = {process.communicate()[0].strip() for process in processes}
    assert [process.returncode for process in processes] == [0] * 4
    assert len(prefixes) == len(calls.read_text().splitlines()) == 1
    assert provision(bare, "a=2").communicate()[0].strip() not in prefixes


def test_a_failure_shows_the_cause_and_leaves_no_environment(bare, calls, tmp_path):
    process = provision(bare, "broken")
    assert "nothing provides broken" in process.communicate()[1]
    assert process.returncode == 1
    assert not [path for path in (tmp_path / "a cache/envs").iterdir() if path.is_dir()]


def test_with_no_tools_the_launcher_says_what_to_install(bare):
    done = subprocess.run([ROOT / "crosswire", "run"], env=bare, capture_output=True, text=True)
    assert done.returncode == 125
    assert "micromamba" in done.stderr
    assert "apt-get install g++" in done.stderr


def test_with_no_package_manager_a_release_says_what_to_install(bare):
    done = crosswire("run", "--torch", "2.6.0", env=bare)
    assert done.returncode == 125
    assert "pip install torch==2.6.0" in done.stderr

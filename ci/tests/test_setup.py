"""Provisioning, with a stand-in for the package manager, and the advice when there is none."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from driver import ROOT, check, crosswire

BASICS = "bash dirname env flock grep kill mkdir readlink rm sha256sum sleep stat tail touch"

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
    command = [ROOT / "harness/provision/provision.sh", "name", spec]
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


@pytest.mark.parametrize("mode", [0o770, 0o707])
def test_a_cache_that_others_can_write_is_refused(bare, calls, tmp_path, mode):
    (tmp_path / "a cache").mkdir()
    (tmp_path / "a cache").chmod(mode)
    assert "chmod go-w" in provision(bare, "a=1").communicate()[1]
    done = crosswire("run", "--python", sys.executable, env=bare)
    assert (done.returncode, "chmod go-w" in done.stderr, calls.exists()) == (125, True, False)


def test_a_virtual_environment_comes_from_its_index_whole_or_not_at_all(tmp_path):
    (tmp_path / "sample").mkdir()
    with zipfile.ZipFile(tmp_path / "sample/sample-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("sample.py", "")
        wheel.writestr(
            "sample-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1\n"
        )
        wheel.writestr("sample-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        wheel.writestr("sample-1.dist-info/RECORD", "")
    (tmp_path / "sample/index.html").write_text('<a href="sample-1-py3-none-any.whl">a</a>')
    index = tmp_path.as_uri()
    variables = {
        "PATH": "/usr/bin:/bin",
        "CROSSWIRE_CACHE_DIR": str(tmp_path),
        "PIP_INDEX_URL": index,
    }

    def make(spec, *options):
        command = [
            ROOT / "harness/provision/provision.sh",
            *options,
            "--venv",
            sys.executable,
            index,
            "name",
            spec,
        ]
        return subprocess.run(command, env=variables, capture_output=True, text=True)

    assert make("sample==2").returncode == 1
    assert not [path for path in (tmp_path / "envs").iterdir() if path.is_dir()]
    assert make("sample==1", "--cached").returncode == 3
    prefix = make("sample==1").stdout
    subprocess.run([prefix.strip() + "/bin/python", "-c", "import sample"], check=True)
    assert make("sample==1", "--cached").stdout == prefix


@pytest.mark.slow
def test_a_release_from_pypi_gets_a_cases_dependencies_and_keeps_its_torch(tmp_path):
    header = '# /// script\n# dependencies = ["einops", "torchvision"]\n# ///\n'
    (tmp_path / "s.py").write_text(
        header + "import einops, torch, torchvision\ntorch.ones(1).to(1)\nprint(torch.__file__)"
    )
    outcome = check(tmp_path, "s.py", python=("--torch", "2.11.0", "--index", "pypi"))
    assert (outcome.status, "torch-2.11.0-pip-" in outcome["s.py"]["output"]) == (0, True)


def test_with_no_tools_the_launcher_says_what_to_install(bare):
    done = subprocess.run([ROOT / "crosswire", "run"], env=bare, capture_output=True, text=True)
    assert done.returncode == 125
    assert "micromamba" in done.stderr
    assert "apt-get install g++" in done.stderr


def test_with_no_package_manager_a_release_says_what_to_install(bare):
    done = crosswire("run", "--torch", "2.6.0", env=bare)
    assert done.returncode == 125
    assert "pip install torch==2.6.0" in done.stderr

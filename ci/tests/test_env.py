"""`env list` and `env prune`, on a cache of this test's own."""

import fcntl
import json
import os
import sys

import pytest
import torch

from driver import ROOT, crosswire

DEFAULT = (ROOT / "fixtures/releases/default").read_text().strip()
WHOLE = f"envs/torch-{DEFAULT}-a", "envs/tools-a", "envs/torch-2.6.0-a", "envs/torch-2.9.0-pip-a"


@pytest.fixture
def env(tmp_path):
    for name in *WHOLE, f"envs/torch-{DEFAULT}-b", "runtimes/torch-2.6.0+cu126-a":
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / (".complete" if name in WHOLE else "file")).write_bytes(os.urandom(8192))
    variables = os.environ | {"CROSSWIRE_CACHE_DIR": str(tmp_path)}
    return lambda *arguments: crosswire("env", *arguments, env=variables)


def folders(cache):
    return {str(path.relative_to(cache)) for path in cache.glob("*/*")}


def test_list_shows_each_release_and_its_size(env, tmp_path):
    assert "(1 incomplete)" in env("list", "--json", tmp_path / "list.json").stdout
    listed = json.loads((tmp_path / "list.json").read_text())["releases"]
    assert [entry["release"] for entry in listed] == ["2.6.0", "2.9.0", DEFAULT]
    assert listed[0]["bytes"] == 2 * listed[1]["bytes"] > 0


def test_prune_keeps_the_tools_and_the_default_release(env, tmp_path):
    before = folders(tmp_path)
    assert (env("prune", "--dry-run").returncode, env("prune", "2.6", "2.8").returncode) == (0, 2)
    assert folders(tmp_path) == before
    env("prune", "2.6")
    assert folders(tmp_path) == {name for name in before if "2.6.0" not in name and name[-1] != "b"}
    env("prune")
    assert folders(tmp_path) == set(WHOLE[:2])
    env("prune", "--all")
    assert folders(tmp_path) == {"envs/tools-a"}


def test_prune_leaves_a_cache_that_is_in_use(env, tmp_path):
    before = folders(tmp_path)
    with (tmp_path / "in-use.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        assert env("prune").returncode == 125
    assert folders(tmp_path) == before


def test_inductor_s_shared_builds_are_a_release_s_and_are_held_while_in_use():
    script = 'folder=${CROSSWIRE_HEADER_DIR%/*}; flock -n "$folder" true; echo $? "${folder##*/}"'
    done = crosswire("exec", "--python", sys.executable, "--", "sh", "-c", script)
    assert done.stdout == f"1 torch-{torch.__version__}-inductor\n"

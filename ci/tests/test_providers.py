"""The choice of provider, over a stand-in for the NVIDIA driver."""

import json
import os
import pathlib

import pytest
import torch

from driver import CROSSWIRE, THIS_PYTHON, crosswire, run

FAKE_DRIVER = pathlib.Path(CROSSWIRE).parents[1] / "fixtures/cuda/fake"

pytestmark = pytest.mark.skipif(not FAKE_DRIVER.exists(), reason="run it through ci/test")


def with_gpus(count):
    variables = os.environ | {"LD_LIBRARY_PATH": str(FAKE_DRIVER), "FAKE_GPUS": str(count)}
    variables.pop("CUDA_VISIBLE_DEVICES", None)
    return variables


@pytest.mark.parametrize(
    ("gpus", "arguments", "cause"),
    [
        (0, "--devices split", "no GPU is visible"),
        (1, "--devices native", "there is one GPU, and 2 devices are needed"),
        (1, "--devices split --count 9", "at most 8 devices"),
    ],
)
def test_a_missing_provider_exits_125_and_never_falls_back(gpus, arguments, cause):
    done = crosswire("run", *arguments.split(), *THIS_PYTHON, env=with_gpus(gpus))
    assert (done.returncode, done.stdout) == (125, "")
    assert cause in done.stderr


@pytest.mark.skipif(torch.version.cuda is not None, reason="needs a CPU build")
def test_auto_says_why_gpus_go_unused_and_their_cases_skip(tmp_path):
    outcome = run(tmp_path, "stream/event-error", *THIS_PYTHON, env=with_gpus(2))
    assert (outcome.status, outcome.report["provider"]) == (125, "emulated")
    assert outcome.report["provider_reason"] == "this PyTorch is not a CUDA build"
    assert "needs real CUDA for" in outcome["stream/event-error"]["message"]


def test_with_a_gpu_auto_asks_for_a_cuda_build(tmp_path):
    manager = tmp_path / "micromamba"
    manager.write_text('#!/bin/sh\necho "asked for $*"; exit 1')
    manager.chmod(0o755)
    variables = with_gpus(1) | {"CROSSWIRE_CACHE_DIR": str(tmp_path / "cache")}
    variables["PATH"] = f"{tmp_path}:{variables['PATH']}"
    done = crosswire("doctor", env=variables)
    assert done.returncode == 125
    assert "pytorch=2.13.0=cuda*" in done.stderr
    assert "--devices emulated" in done.stderr


@pytest.mark.parametrize(("gpus", "slots"), [(1, [8]), (3, [1, 1, 1])])
def test_doctor_writes_ctests_resource_file(tmp_path, gpus, slots):
    path = tmp_path / "gpus.json"
    crosswire("doctor", "--resource-file", path, "--python", "/no/python", env=with_gpus(gpus))
    assert json.loads(path.read_text()) == {
        "version": {"major": 1, "minor": 0},
        "local": [{"gpus": [{"id": str(i), "slots": n} for i, n in enumerate(slots)]}],
    }

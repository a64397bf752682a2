"""The native provider's own code, on devices that the split provider passes off as GPUs."""

import json

from driver import CROSSWIRE, THIS_PYTHON, crosswire, write_case

# Each waits for the other, so they must be running together.
MEETS = """
import pathlib, time, torch
here = pathlib.Path(__file__)
ids = [str(torch.cuda.get_device_properties(i).uuid) for i in range(torch.cuda.device_count())]
assert torch.ones(1, device="cuda:0").to("cuda:1").item() == 1
here.with_suffix(".gpus").write_text(" ".join(ids))
while len(list(here.parent.glob("*.gpus"))) < {together}:
    time.sleep(0.1)
"""


def run_inside_split(folder, *arguments, **variables):
    inner = [CROSSWIRE, "run", "--cases", folder, *THIS_PYTHON, "--json", folder / "out.json"]
    outer = ["exec", "--devices", "split", "--count", 4, *THIS_PYTHON, "--"]
    settings = [f"{name}={value}" for name, value in variables.items()]
    done = crosswire(*outer, "env", *settings, *inner, "--timeout", 100, *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads((folder / "out.json").read_text())


def gpus_of(folder, name):
    return (folder / "mine" / f"{name}.gpus").read_text().split()


def test_cases_that_run_together_get_disjoint_gpus_and_the_same_probes(tmp_path):
    for name in "a", "b":
        write_case(tmp_path, name, MEETS.format(together=2))
    report = run_inside_split(tmp_path, "mine", "cuda/triton-unguarded", "--jobs", 3)
    assert (report["provider"], len(report["gpus"])) == ("native", 4)
    assert "really one" in report["provider_reason"]
    assert len(set(gpus_of(tmp_path, "a") + gpus_of(tmp_path, "b"))) == 4
    assert report["results"][0]["findings"][0]["kind"] == "foreign-launch"


def test_a_case_gets_the_gpus_that_ctest_allotted(tmp_path):
    write_case(tmp_path, "a", MEETS.format(together=1))
    groups = {f"CTEST_RESOURCE_GROUP_{n}_GPUS": f"id:{i},slots:1" for n, i in enumerate((1, 3))}
    run_inside_split(tmp_path, "mine", CTEST_RESOURCE_GROUP_COUNT=2, **groups)
    first, second = (int(uuid[0], 16) for uuid in gpus_of(tmp_path, "a"))
    assert first ^ second == 1 ^ 3  # A split device's UUID has its index mixed into that digit.


CHILD_WITH_ITS_OWN_INDEX = """
import os, subprocess, sys, torch
code = "import torch; print(torch.cuda.get_device_properties(0).uuid)"
variables = os.environ | {"CUDA_VISIBLE_DEVICES": "0"}
theirs = subprocess.check_output([sys.executable, "-c", code], env=variables, text=True)
assert theirs.strip() == str(torch.cuda.get_device_properties(0).uuid)
"""


def test_a_childs_own_index_stays_among_the_gpus_that_were_lent(tmp_path):
    write_case(tmp_path, "a", CHILD_WITH_ITS_OWN_INDEX)
    groups = {f"CTEST_RESOURCE_GROUP_{n}_GPUS": f"id:{i},slots:1" for n, i in enumerate((1, 3))}
    report = run_inside_split(tmp_path, "mine", CTEST_RESOURCE_GROUP_COUNT=2, **groups)
    assert report["results"][0]["verdict"] == "pass"

"""Each case in race/ gives a wrong value on a GPU, with no probes. PyTorch's sanitizer runs beside it."""

import concurrent.futures
import re
import sys

from driver import ROOT, THIS_PYTHON, crosswire

CASES = sorted((ROOT / "cases/race").glob("*.py"))


def errors_of(case, *variables):
    torchrun = "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 2
    launcher = torchrun if "# ranks = 2" in case.read_text() else ()
    # To load a kernel at its first use waits for the device, which would undo the planted delay.
    command = "env", "CUDA_MODULE_LOADING=EAGER", *variables, sys.executable, *launcher, case
    return crosswire("exec", "--devices", "split", *THIS_PYTHON, "--", *command).stderr


def row_of(case):
    plain, sanitized = errors_of(case), errors_of(case, "TORCH_CUDA_SANITIZER=1")
    claim = re.findall(r'assert .*, "(.*)"', case.read_text())[-1]
    return case.stem, f"AssertionError: {claim}" in plain, "CSAN detected" in sanitized


def test_each_race_shows_with_its_delay():
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(row_of, CASES))
    print("case", "wrong value", "sanitizer flags it", sep="\t")
    for row in rows:
        print(*row, sep="\t")
    assert len(rows) >= 12
    assert [name for name, is_wrong, _ in rows if not is_wrong] == []

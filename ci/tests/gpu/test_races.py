"""Each case in race/ gives a wrong value on a GPU. PyTorch's sanitizer runs beside it."""

import concurrent.futures
import re
import sys

from driver import ROOT, THIS_PYTHON, crosswire

CASES = sorted((ROOT / "cases/race").glob("*.py"))
# To load a kernel at its first use waits for the device, which would undo the planted delay. So a
# case that passes runs again, once the right values that it left in free memory are overwritten.
TWICE = """
import runpy, sys, torch, torch.distributed as dist
dist.destroy_process_group = lambda: None
runpy.run_path(sys.argv[1])
dist.init_process_group = lambda backend: None
for device in 0, 1:
    torch.cuda.synchronize(device)
    [torch.full((1024,), -1.0, device=device) for _ in range(16)]
    torch.cuda.synchronize(device)
[torch.full((1024,), -1.0).pin_memory() for _ in range(4)]
torch.cuda.set_device(dist.get_rank() if dist.is_initialized() else 0)
runpy.run_path(sys.argv[1])
"""


def errors_of(case, *arguments, variables=()):
    torchrun = "-m", "torch.distributed.run", "--standalone", "--nproc-per-node", 2
    launcher = torchrun if "# ranks = 2" in case.read_text() else ()
    command = "env", *variables, sys.executable, *launcher, *arguments, case
    return crosswire("exec", "--devices", "split", *THIS_PYTHON, "--", *command).stderr


def test_each_race_shows_with_its_delay(tmp_path):
    (twice := tmp_path / "twice.py").write_text(TWICE)

    def row_of(case):
        claim = re.findall(r'assert .*, "(.*)"', case.read_text())[-1]
        # On a GPU that others share, the delay can be over before the racing work has its turn.
        is_wrong = any(f"AssertionError: {claim}" in errors_of(case, twice) for _ in range(5))
        is_flagged = "CSAN detected" in errors_of(case, variables=["TORCH_CUDA_SANITIZER=1"])
        print(case.stem, f"wrong value: {is_wrong}", f"sanitizer: {is_flagged}", flush=True)
        return case.stem, is_wrong

    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        rows = list(pool.map(row_of, CASES))
    assert len(rows) >= 12
    assert [name for name, is_wrong in rows if not is_wrong] == []

"""The launch check stays silent over PyTorch's own samples of its operators."""

import os
import re

import expecttest

from driver import run_mine, write_case

SHARDS = min(len(os.sched_getaffinity(0)), 8)

# Each runs on cuda:0 first, so that the stack and the libraries' caches hold its pointers.
SAMPLES = """
import itertools, sys, warnings, torch
sys.path.append({packages!r})
from torch.testing._internal.common_methods_invocations import op_db
warnings.simplefilter("ignore")
ran = 0
for op in op_db[{shard}::{shards}]:
    if not op.supports_dtype(torch.float32, "cuda"):
        continue
    errors = dict()
    for device in "cuda:0", "cuda:1":
        try:
            for sample in itertools.islice(op.sample_inputs(device, torch.float32), 3):
                op(sample.input, *sample.args, **sample.kwargs)
            torch.cuda.synchronize(device)
        except Exception as error:
            errors[device] = error
    ran += "cuda:1" not in errors
    for device, error in errors.items():
        print(op.full_name, "raised on", device, str(error)[:100])
print("ran", ran)
"""


def test_no_operator_on_the_second_device_is_a_finding(tmp_path):
    # Cases do not get our PYTHONPATH, which may be where it is.
    packages = os.path.dirname(expecttest.__path__[0])
    for shard in range(SHARDS):
        write_case(
            tmp_path, f"shard{shard}", SAMPLES.format(shard=shard, shards=SHARDS, packages=packages)
        )
    results = run_mine(tmp_path, "--devices", "split").report["results"]
    for result in results:
        print(result["output"], *result["findings"], sep="\n")
    assert [(result["verdict"], result["findings"]) for result in results] == [
        ("pass", [])
    ] * SHARDS
    ran = sum(int(re.findall(r"^ran (\d+)", result["output"], re.M)[0]) for result in results)
    print(ran, "operators ran on cuda:1")
    assert ran > 500

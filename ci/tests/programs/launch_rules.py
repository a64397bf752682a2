"""Usage: launch_rules.py write|compare TABLE

Launches a Triton kernel across devices in each way, with and without a context on device 0. On a
GPU, `write` keeps what came of each. `compare` holds the launches to that table.
"""

import concurrent.futures
import multiprocessing
import os
import pathlib
import re
import sys

import torch
import triton
import triton.language as tl
from torch import cuda


@triton.jit
def bump(x):
    tl.store(x, tl.load(x) + 1)


def in_a_thread(function):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(function).result()


def kept_on(device):
    with cuda.device(device):
        return bump[(1,)](torch.zeros(4, device=device))[(1, 1, 1)]


def guarded(far):
    with cuda.device(1):
        bump[(1,)](far)


def after_a_guard(far):
    guarded(torch.zeros_like(far))
    bump[(1,)](far)


def after_set_device(far):
    cuda.set_device(1)
    cuda.set_device(0)
    bump[(1,)](far)


def after_copy(source, target, far):
    torch.zeros(4, device=target).copy_(torch.zeros(4, device=source))
    bump[(1,)](far)


def kept_elsewhere(far, **options):
    kept = kept_on(0)
    with cuda.device(1):
        kept(far, **options)


def on_another_stream(far):
    kept, side = kept_on(1), cuda.Stream(0)
    with cuda.device(1):
        kept(far, stream=side.cuda_stream)


def on_its_own_stream(far):
    kept_on(1)(far, stream=cuda.Stream(1).cuda_stream)


def kept_in_a_thread(far):
    kept = kept_on(1)
    in_a_thread(lambda: kept(far))


LAUNCHES = {
    "with a guard": guarded,
    "with no guard": lambda far: bump[(1,)](far),
    "after a guard has ended": after_a_guard,
    "after set_device(1) and set_device(0)": after_set_device,
    "after a copy from 0 to 1": lambda far: after_copy(0, 1, far),
    "after a copy from 1 to 0": lambda far: after_copy(1, 0, far),
    "in a new thread, with no guard": lambda far: in_a_thread(lambda: bump[(1,)](far)),
    "in a new thread, with a guard": lambda far: in_a_thread(lambda: guarded(far)),
    "in a new thread, with 1's kernel": kept_in_a_thread,
    "under a guard, with 0's kernel": kept_elsewhere,
    "under a guard, on 0's side stream": on_another_stream,
    "with no guard, with 1's kernel": lambda far: kept_on(1)(far),
    "with no guard, with 1's kernel and side stream": on_its_own_stream,
}


def outcome_of(launch):
    name, has_context = launch
    if has_context:
        torch.zeros(1, device=0)
    far = torch.zeros(4, device=1)
    try:
        LAUNCHES[name](far)
    except (RuntimeError, ValueError) as error:
        # Releases of Triton differ in whether they name the argument.
        return f"{type(error).__name__}: " + re.sub(r" \(at \d+\)", "", str(error).splitlines()[0])
    return "runs"


def main(mode, table):
    # The table is from one GPU under `split`, where every device can reach every other's memory.
    if emulator := sys.modules.get("crosswire_emulated._native"):
        emulator.can_reach = lambda *devices: True
    launches = [(name, has_context) for name in LAUNCHES for has_context in (True, False)]
    with multiprocessing.get_context("fork").Pool(
        min(os.cpu_count(), 6), maxtasksperchild=1
    ) as pool:
        outcomes = pool.map(outcome_of, launches, 1)
    rows = ["a launch on cuda:1's memory\tdevice 0 has a context\twhat a GPU gave"]
    rows += [
        "{}\t{}\t{}".format(*launch, outcome)
        for launch, outcome in zip(launches, outcomes, strict=True)
    ]
    if mode == "write":
        table.write_text("".join(f"{row}\n" for row in rows))
        return
    pairs = zip(rows, table.read_text().splitlines(), strict=True)
    sys.exit("\n".join(f"here  {a}\nthere {b}" for a, b in pairs if a != b) or 0)


if __name__ == "__main__":
    main(sys.argv[1], pathlib.Path(sys.argv[2]))

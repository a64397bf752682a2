# /// script
# dependencies = ["torch", "expecttest"]
# ///
"""Usage: tables.py GLOB

Shifts PyTorch's own samples of its operators, modules and optimisers to cuda:1. Where the control
on cuda:0 passes, they must pass there too, and leave cuda:0 alone.
"""

import collections
import contextlib
import fnmatch
import functools
import itertools
import os
import sys
import unittest
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import fsdp
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.common_optimizers import optim_db
from torch.utils._pytree import tree_leaves

SAMPLES = 3
# Each takes a device, and yields calls. What it does before it yields is the test's own.
Entry = Callable[[str], Iterator[Callable[[], Any]]]


def with_gradients(function: Any, *args: Any, **kwargs: Any) -> Any:
    results = function(*args, **kwargs)
    for result in tree_leaves(results):
        if torch.is_tensor(result) and result.requires_grad and result.layout == torch.strided:
            result.abs().sum().backward()
            break
    return results


def operator_calls(op: Any, device: str) -> Iterator[Callable[[], Any]]:
    has_gradient = op.supports_autograd and torch.float32 in op.supported_backward_dtypes("cuda")
    for one in op.sample_inputs(device, torch.float32, requires_grad=has_gradient):
        yield functools.partial(with_gradients, op, one.input, *one.args, **one.kwargs)


def exported(module: Any, *args: Any, **kwargs: Any) -> Any:
    return torch.export.export(module, args, kwargs).module()(*args, **kwargs)


def compiled(module: Any, *args: Any, **kwargs: Any) -> Any:
    return torch.compile(module, backend="aot_eager")(*args, **kwargs)


def module_calls(info: Any, way: Any, device: str) -> Iterator[Callable[[], Any]]:
    settings = {"device": device, "dtype": torch.float32, "requires_grad": False, "training": True}
    for one in info.module_inputs_func(info, **settings):
        made, given = one.constructor_input, one.forward_input
        if given is not None:
            module = info.module_cls(*made.args, **made.kwargs).to(device)
            yield functools.partial(way, module, *given.args, **given.kwargs)
            if way is not with_gradients:
                return


def optimiser_calls(info: Any, device: str) -> Iterator[Callable[[], Any]]:
    def steps(weight: Any, options: dict[str, Any]) -> Any:
        optimiser = info.optim_cls([weight], **options)
        for _ in range(2):
            optimiser.step(lambda: with_gradients(lambda: weight.square().sum()))
            optimiser.load_state_dict(optimiser.state_dict())
        return weight

    for one in info.optim_inputs_func(device=device):
        for way in {}, *({name: True} for name in info.supported_impls):
            weight = torch.randn(2, 3, device=device, requires_grad=True)
            yield functools.partial(steps, weight, one.kwargs | way)


@contextlib.contextmanager
def only_rank_on(device: str) -> Iterator[None]:
    """On cuda:1 its number is not its device's, as on any node but the first."""
    store = dist.HashStore()
    dist.init_process_group(
        "nccl", store=store, rank=0, world_size=1, device_id=torch.device(device)
    )
    try:
        yield
    finally:
        dist.destroy_process_group()


def replicated(module: Any, device: str) -> Any:
    return torch.nn.parallel.DistributedDataParallel(module, [device], find_unused_parameters=True)


def sharded(module: Any, device: str) -> Any:
    return fsdp.FullyShardedDataParallel(module, device_id=torch.device(device))


def rank_calls(info: Any, wrap: Any, device: str) -> Iterator[Callable[[], Any]]:
    def step(module: Any, *args: Any, **kwargs: Any) -> Any:
        with only_rank_on(device):
            wrapper = wrap(module, device)
            optimiser = ZeroRedundancyOptimizer(wrapper.parameters(), torch.optim.Adam)
            results = with_gradients(wrapper, *args, **kwargs)
            optimiser.step()
            return results, wrapper.state_dict()

    return module_calls(info, step, device)


def entries() -> Iterator[tuple[str, Entry, int | None]]:
    for op in op_db:
        if op.supports_dtype(torch.float32, "cuda"):
            yield f"operator/{op.full_name}", functools.partial(operator_calls, op), SAMPLES
    for info in module_db:
        for name, way in ("module", with_gradients), ("compiled", compiled), ("exported", exported):
            yield f"{name}/{info.name}", functools.partial(module_calls, info, way), SAMPLES
        for name, wrap in ("ddp", replicated), ("fsdp", sharded):
            yield f"{name}/{info.name}", functools.partial(rank_calls, info, wrap), SAMPLES
    for info in optim_db:
        yield f"optimiser/{info.name}", functools.partial(optimiser_calls, info), None


def run(call: Callable[[], Any], other: int) -> None:
    torch.cuda.reset_peak_memory_stats(other)
    before = torch.cuda.memory_allocated(other)
    for result in tree_leaves(call()):
        is_astray = torch.is_tensor(result) and result.get_device() == other
        assert not is_astray, f"a result is on cuda:{other}"
    assert torch.cuda.max_memory_allocated(other) == before, f"it used memory of cuda:{other}"


def errors_of(entry: Entry, samples: int | None, device: int, current: int) -> list[str]:
    """One for each sample, and empty where it passed."""
    torch.cuda.set_device(current)
    errors = []
    with contextlib.suppress(Exception):  # Those that could not be made are missing.
        for call in itertools.islice(entry(f"cuda:{device}"), samples):
            try:
                run(call, 1 - device)
                errors.append("")
            except Exception as error:
                errors.append(f"{type(error).__name__}: {' '.join(str(error).split())[:200]}")
    return errors


def outcome_of(name: str, entry: Entry, samples: int | None) -> str:
    if name.startswith("compiled/"):
        torch.compiler.reset()
    controls = errors_of(entry, samples, 0, 0)
    if all(controls):
        return "left out, as the control fails or meets a gap"
    for move, current in ("apart", 0), ("again", 1):
        errors = errors_of(entry, samples, 1, current)
        for control, error in itertools.zip_longest(controls, errors, fillvalue="it was not made"):
            if error and not control:
                print(f"{name} ({move}): {error}")
                return "failed"
    return "passed"


def main(pattern: str) -> None:
    warnings.simplefilter("ignore")
    os.environ["CROSSWIRE_COUNTS_ITS_GAPS"] = "1"
    for index in 1, 0:  # While a device has no context, a missing guard cannot show.
        torch.cuda.synchronize(index)
    chosen = [one for one in entries() if fnmatch.fnmatchcase(one[0], pattern)]
    counts = collections.Counter(outcome_of(*one) for one in chosen)
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    assert not counts["failed"], f"{counts['failed']} of PyTorch's samples fail only on cuda:1"
    if not counts["passed"]:
        raise unittest.SkipTest(f"no entry that matches {pattern} could be run")


main(sys.argv[1])

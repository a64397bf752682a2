"""Reports the attributes through which DataParallel's replicas reach or change the original."""

import contextlib
import functools
import itertools
import types
from collections.abc import Iterator
from typing import Any

import torch

from crosswire_probes import events
from crosswire_site.patching import wrap

_TABLES = "_modules", "_parameters", "_buffers"
_MAX_DEPTH = 6


def _emit(**facts: Any) -> None:
    # Once, though every step replicates again.
    if events.is_new(repr(facts)):
        events.emit("replica-alias", **facts)


def _path(module_name: str, attribute: str) -> str:
    return f"{module_name}.{attribute}" if module_name else attribute


def _held_by(value: Any) -> Iterator[Any]:
    if isinstance(value, types.MethodType):
        yield value.__self__
    elif isinstance(value, functools.partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, types.FunctionType):
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # An empty cell.
                yield cell.cell_contents


def _original_behind(value: Any, originals: set[int]) -> Any:
    level = [value]
    for _ in range(_MAX_DEPTH):
        level = list({id(held): held for item in level for held in _held_by(item)}.values())
        if found := [held for held in level if id(held) in originals]:
            return found[0]
    return None


def _devices(module: Any) -> list[str]:
    tensors = itertools.chain(module.parameters(), module.buffers())
    return sorted({str(tensor.device) for tensor in tensors if tensor.is_cuda})


def _reporting_calls(function: Any, facts: dict[str, Any]) -> Any:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            _emit(use="called", **facts)
        return function(*args, **kwargs)

    return call


def _watch_aliases(replica: Any, originals: set[int], facts: dict[str, Any]) -> None:
    for name, module in replica.named_modules():
        if id(module) in originals:
            continue
        for attribute, value in list(vars(module).items()):
            if (original := _original_behind(value, originals)) is not None:
                alias = {
                    **facts,
                    "attribute": _path(name, attribute),
                    "module": type(original).__name__,
                    "module_devices": _devices(original),
                }
                _emit(use="held", **alias)
                vars(module)[attribute] = _reporting_calls(value, alias)


def _contents(modules: dict[str, Any]) -> dict[tuple[str, str], dict[str, int]]:
    return {
        (name, table): {key: id(value) for key, value in getattr(module, table).items()}
        for name, module in modules.items()
        for table in _TABLES
    }


def _report_writes(modules: dict[str, Any], before: Any, location: str) -> None:
    for (name, table), after in _contents(modules).items():
        if after != before[name, table]:
            _emit(
                use="written",
                attribute=_path(name, table),
                module=type(modules[name]).__name__,
                before=list(before[name, table]),
                after=list(after),
                location=location,
            )


def _replicate(original: Any, network: Any, devices: Any, *args: Any, **kwargs: Any) -> Any:
    from crosswire_probes import _native

    before = None
    with events.observing("replicas"):
        location = _native.caller()
        modules = dict(network.named_modules())
        before = _contents(modules)
    if before is None:
        return original(network, devices, *args, **kwargs)
    try:
        replicas = original(network, devices, *args, **kwargs)
    finally:
        with events.observing("replicas"):
            _report_writes(modules, before, location)
    with events.observing("replicas"):
        originals = {id(module) for module in modules.values()}
        # A replica of a module that was just overwritten may not even be walkable.
        if _contents(modules) == before:
            for number, replica in enumerate(replicas):
                index = torch._utils._get_device_index(devices[number], optional=True)
                facts = {"replica": number, "replica_device": f"cuda:{index}", "location": location}
                _watch_aliases(replica, originals, facts)
    return replicas


def attach(replicate_module: Any) -> None:
    wrap(replicate_module, "replicate", _replicate)

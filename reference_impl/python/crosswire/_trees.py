"""Scatters and gathers the tensors in nested arguments and results."""

import copy
import dataclasses
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import torch

from crosswire import _native


def _children(value: Any) -> dict[Any, Any] | None:
    """None for what is not a container."""
    if isinstance(value, MutableMapping):
        return dict(value.items())
    if isinstance(value, list | tuple) and not isinstance(value, torch.Size):
        return dict(enumerate(value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return None


def with_children(model: Any, children: Mapping[Any, Any]) -> Any:
    if isinstance(model, list | tuple):
        return getattr(type(model), "_make", type(model))(list(children.values()))
    result = copy.copy(model)
    for key, child in children.items():
        if isinstance(model, MutableMapping):
            result[key] = child
        else:
            object.__setattr__(result, key, child)  # It may be frozen.
    return result


def map_leaves(value: Any, convert: Callable[[Any], Any]) -> Any:
    children = _children(value)
    if children is None:
        return convert(value)
    return with_children(value, {key: map_leaves(item, convert) for key, item in children.items()})


def leaves(value: Any) -> list[Any]:
    children = _children(value)
    return [value] if children is None else [x for item in children.values() for x in leaves(item)]


def scatter(value: Any, devices: list[int], dim: int) -> list[Any]:
    def filled(part: list[torch.Tensor]) -> Any:
        own = iter(part)
        return map_leaves(value, lambda leaf: next(own) if torch.is_tensor(leaf) else leaf)

    tensors = [leaf for leaf in leaves(value) if torch.is_tensor(leaf)]
    return [filled(part) for part in _native.scatter(tensors, devices, dim)]


def moved(value: Any, source: int, target: int) -> Any:
    if source == target:
        return value
    device = _native.device_at(target)
    return map_leaves(value, lambda leaf: leaf.to(device) if torch.is_tensor(leaf) else leaf)


def gather(parts: Sequence[Any], device: int, dim: int, path: str = "output") -> Any:
    if all(torch.is_tensor(part) for part in parts):
        return _native.gather(list(parts), device, dim)
    first = parts[0]
    tables = [table for part in parts if (table := _children(part)) is not None]
    if len(tables) == len(parts) and all(table.keys() == tables[0].keys() for table in tables):
        joined = {
            key: gather([table[key] for table in tables], device, dim, f"{path}[{key!r}]")
            for key in tables[0]
        }
        return with_children(first, joined)
    is_plain = isinstance(first, str | int | float | torch.Size | torch.dtype)
    if all(p is first or (is_plain and type(p) is type(first) and p == first) for p in parts):
        return first
    raise TypeError(
        f"crosswire.DataParallel: expected tensors, like containers or equal values as each "
        f"replica's {path}, got {', '.join(type(part).__name__ for part in parts)} that differ; "
        f"return a tensor there"
    )

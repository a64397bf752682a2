"""Reports hits in MultiDeviceKernel's cache of scattered inputs that hand back other values."""

from typing import Any

import torch

from crosswire_probes import _native, events
from crosswire_site.patching import wrap

_LAYER = "MultiDeviceKernel"
_COPIES = {"x1": "_x1_scattered", "x2": "_x2_subs"}


def _copies_and_sources(name: str, copies: Any, tensor: Any) -> list[tuple[Any, Any]]:
    if name == "x2":
        return [(copy, tensor) for copy in copies]
    shards = [shard for (shard,) in copies]
    return list(zip(shards, tensor.split([shard.size(-2) for shard in shards], -2), strict=True))


def _forward(original: Any, kernel: Any, x1: Any, x2: Any, *args: Any, **kwargs: Any) -> Any:
    if events.miss_is_forced(_LAYER):
        for name in _COPIES:
            vars(kernel)[f"_MultiDeviceKernel__cached_{name}"] = torch.empty(1)
    before = {name: vars(kernel).get(attribute) for name, attribute in _COPIES.items()}
    result = original(kernel, x1, x2, *args, **kwargs)
    if type(result).__name__ != "CatLinearOperator":  # It kept to one device.
        return result
    with events.observing(_LAYER), torch.no_grad():
        for name, tensor in ("x1", x1), ("x2", x2):
            if getattr(kernel, _COPIES[name]) is not before[name]:
                continue
            for copy, source in _copies_and_sources(name, before[name], tensor):
                if not torch.equal(copy.cpu(), source.cpu()):
                    events.emit(
                        "cache-stale",
                        layer=_LAYER,
                        key=name,
                        source_device=str(source.device),
                        copy_device=str(copy.device),
                        location=_native.caller(),
                    )
    return result


def attach(module: Any) -> None:
    wrap(module.MultiDeviceKernel, "forward", _forward)

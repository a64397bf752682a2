"""Reports writes and hits in the fake tensor dispatch cache, for calls that name a bare "cuda"."""

import hashlib
import sys
from typing import Any

from crosswire_probes import events
from crosswire_site import compat
from crosswire_site.patching import wrap

_LAYER = "FakeTensorCache"

# By id, with the entry kept so that the id is not reused. Equal entries may have other keys.
_watched: dict[int, tuple[Any, dict[str, Any]]] = {}


def _dispatch(original: Any, mode: Any, *call: Any) -> Any:
    return mode._dispatch_impl(*call) if events.miss_is_forced(_LAYER) else original(mode, *call)


def _make_entry(original: Any, mode: Any, *call: Any) -> Any:
    from crosswire_probes.placement import is_bare_cuda

    entry = original(mode, *call)
    with events.observing(_LAYER):
        key, operator, args, kwargs, _ = call[-5:]
        if any(map(is_bare_cuda, (*args, *kwargs.values()))):
            components = compat.fake_tensor_key_components(key)
            facts = {
                "layer": _LAYER,
                "key": hashlib.sha256(repr(components).encode()).hexdigest()[:12],
                "components": len(components),
                "operator": operator.name(),
            }
            _watched[id(entry)] = entry, facts
            _emit("cache-write", facts)
    return entry


def _use_entry(original: Any, mode: Any, *call: Any) -> Any:
    from crosswire_probes import _native

    output = original(mode, *call)
    with events.observing(_LAYER):
        facts = next((_watched[id(value)][1] for value in call if id(value) in _watched), None)
        if facts and isinstance(output, sys.modules["torch"].Tensor):
            _emit(
                "cache-hit", {**facts, "result": str(output.device), "location": _native.caller()}
            )
    return output


def _emit(event: str, facts: dict[str, Any]) -> None:
    events.emit(event, **facts, current=events.current_device(), compile=events.current_compile())


def attach(fake_tensor: Any) -> None:
    wrap(fake_tensor.FakeTensorMode, "_cached_dispatch_impl", _dispatch)
    wrap(fake_tensor.FakeTensorMode, "_make_cache_entry", _make_entry)
    wrap(fake_tensor.FakeTensorMode, "_output_from_cache_entry", _use_entry)

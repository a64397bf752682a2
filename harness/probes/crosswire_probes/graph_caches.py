"""Reports who wrote and who hit each entry of FXGraphCache and AOTAutogradCache."""

import threading
from typing import Any

from crosswire_probes import events
from crosswire_site import compat
from crosswire_site.patching import wrap

_UNUSED_SUFFIX = "-forced-miss"
_latest = threading.local()


def _brief(value: Any) -> str:
    if value is None or isinstance(value, bool | int | float | str):
        return repr(value)[:60]
    is_container = isinstance(value, list | tuple | dict | set)
    return f"{len(value)} items" if is_container else type(value).__name__


def _note_details(original: Any, details: Any, *args: Any, **kwargs: Any) -> None:
    # Both caches hash an object of this class. It is read later, when it is complete.
    _latest.details = details
    original(details, *args, **kwargs)


class _CacheProbe:
    def __init__(self, layer: str) -> None:
        self._layer = layer
        self._keyed_under: dict[str, dict[str, Any]] = {}

    def make_key(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        with events.observing(self._layer):
            key, components = compat.cache_key_and_size(result)
            details = vars(_latest).pop("details", None)
            self._keyed_under[key] = {
                "current": events.current_device(),
                "components": components,
                "parts": {k: _brief(v) for k, v in getattr(details, "__dict__", {}).items()},
            }
        return result

    def look_up(self, original: Any, key: str, *args: Any, **kwargs: Any) -> Any:
        # A key that is never written gives a true miss, in whatever form this release has one.
        forced = events.miss_is_forced(self._layer)
        result = original(key + _UNUSED_SUFFIX if forced else key, *args, **kwargs)
        # AOTAutogradCache replays an FX graph by a key that it stored. That hit is its own.
        if compat.is_cache_hit(result) and key in self._keyed_under:
            self._emit("cache-hit", key)
        return result

    def save(self, original: Any, key: str, *args: Any, **kwargs: Any) -> Any:
        # First, so that no other process's hit precedes the write in the log.
        if key in self._keyed_under:
            self._emit("cache-write", key)
        return original(key, *args, **kwargs)

    def _emit(self, event: str, key: str) -> None:
        # The device is the one at keying: a save may be put off until the backward pass.
        with events.observing(self._layer):
            facts = self._keyed_under.pop(key)
            events.emit(
                event, layer=self._layer, key=key, compile=events.current_compile(), **facts
            )


def attach_fx(codecache: Any) -> None:
    probe = _CacheProbe("FXGraphCache")
    wrap(codecache.FxGraphHashDetails, "__init__", _note_details)
    wrap(codecache, "compiled_fx_graph_hash", probe.make_key)
    wrap(codecache.FxGraphCache, "_lookup_graph", probe.look_up)
    wrap(codecache.FxGraphCache, "_save_graph", probe.save)


def attach_aot(autograd_cache: Any) -> None:
    probe = _CacheProbe("AOTAutogradCache")
    wrap(autograd_cache, "autograd_cache_key", probe.make_key)
    wrap(autograd_cache.AOTAutogradCache, "_lookup", probe.look_up)
    wrap(autograd_cache.AOTAutogradCache, "save", probe.save)
    compat.list_autograd_key_components(autograd_cache)

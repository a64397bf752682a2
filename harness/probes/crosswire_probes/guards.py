"""Reports the guards that Dynamo installs, and those that fail."""

from typing import Any

import torch

from crosswire_probes import events
from crosswire_site import compat
from crosswire_site.patching import wrap


def _device_of(source: str, checker: Any, local_scope: Any) -> str | None:
    scope = {**checker.closure_vars, "L": local_scope, "G": checker.global_scope["G"]}
    try:
        value = eval(source, scope)  # As Dynamo does, to explain a failure.
    except Exception:  # The new call's inputs need not have the old one's shape.
        return None
    return str(value.device) if isinstance(value, torch.Tensor) else None


def _install(original: Any, manager: Any, *args: Any, **kwargs: Any) -> None:
    # Taken first, as the manager drops its graph when it is done.
    graph = next((value for value in (*args, *kwargs.values()) if hasattr(value, "guards")), None)
    original(manager, *args, **kwargs)
    if graph is None:
        return
    with events.observing("guards"):
        checker = compat.guard_checker(manager)
        guards = [(_kind(guard), guard.name) for guard in graph.guards]
        # PyTorch's message has the indices as raw bytes, and in 2.3 ends at index 0's.
        checker.crosswire_devices = {
            source: _device_of(source, checker, graph.local_scope)
            for kind, source in guards
            if kind == "TENSOR_MATCH"
        }
        names = sorted({f"{kind} {source}".strip() for kind, source in guards})
        events.emit("guards-installed", compile=events.current_compile(), guards=names)


def _kind(guard: Any) -> str:
    return str(getattr(guard.create_fn, "func", guard.create_fn).__name__)


def _explain(original: Any, checker: Any, code: Any, local_scope: Any, *a: Any, **k: Any) -> Any:
    reason = original(checker, code, local_scope, *a, **k)
    with events.observing("guards"):
        tensors = [
            {"source": source, "expected": expected, "actual": actual}
            for source, expected in getattr(checker, "crosswire_devices", {}).items()
            if expected and (actual := _device_of(source, checker, local_scope))
            if actual != expected
        ]
        events.emit(
            "guard-failed",
            function=code.co_name,
            location=f"{code.co_filename}:{code.co_firstlineno}",
            reason=reason,
            moved=tensors,
        )
    return reason


def attach(guards: Any) -> None:
    wrap(guards.CheckFunctionManager, "__init__", _install)
    wrap(guards, "get_guard_fail_reason", _explain)

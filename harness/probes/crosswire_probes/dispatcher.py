"""Reports operators that failed with tensors on several devices, in any thread."""

import os
import sys
import traceback
from collections.abc import Iterator
from typing import Any

from crosswire_probes import events
from crosswire_site.patching import wrap


def _replica() -> dict[str, Any]:
    for frame, _ in traceback.walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__")
        if frame.f_code.co_name == "_worker" and module == "torch.nn.parallel.parallel_apply":
            return {
                "replica": frame.f_locals["i"],
                "replica_device": f"cuda:{frame.f_locals['device']}",
            }
    return {}


def _innermost_line() -> str:
    """As a traceback prints it, so that the failure can be recognised in one."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        if not frame.f_globals.get("__name__", "").startswith("crosswire_"):
            return f'File "{frame.f_code.co_filename}", line {line},'
    return ""


def _line_being_traced() -> str:
    """For a thread that has no frame of the script's, as when a replica compiles."""
    stack = sys.modules["torch._guards"].TracingContext.extract_stack()
    return f"{stack[-1].filename}:{stack[-1].lineno}" if stack else ""


def _report(operator: str, arguments: list[dict[str, Any]], traced: bool = False) -> None:
    from crosswire_probes import _native

    with events.observing("dispatcher"):
        location = _native.caller() or (_line_being_traced() if traced else "")
        file, _, line = location.rpartition(":")
        events.emit(
            "operator-failed",
            operator=operator,
            arguments=arguments,
            location=location,
            # Dynamo drops its own frames from the tracebacks that it raises.
            frame=f'File "{file}", line {line},' if traced and file else _innermost_line(),
            traced=traced,
            compile=events.current_compile(),
            **_replica(),
        )


def _fake_arguments(operator: Any, args: Any, kwargs: Any) -> Iterator[dict[str, Any]]:
    names = [argument.name for argument in operator._schema.arguments]
    for name, value in (*zip(names, args, strict=False), *kwargs.items()):
        is_list = isinstance(value, list | tuple)
        for position, item in enumerate(value if is_list else [value]):
            device = getattr(item, "fake_device", None)
            if device is not None and device.type == "cuda":
                label = f"{name}[{position}]" if is_list else name
                yield {"name": label, "device": str(device), "dim": item.dim()}


def _dispatch_fake(
    original: Any, mode: Any, operator: Any, types: Any, args: Any = (), kwargs: Any = None
) -> Any:
    try:
        return original(mode, operator, types, args, kwargs)
    except RuntimeError as error:
        # It belongs to the innermost operator that it passes through.
        if hasattr(operator, "_schema") and not hasattr(error, "crosswire_seen"):
            vars(error)["crosswire_seen"] = True
            with events.observing("dispatcher"):
                arguments = list(_fake_arguments(operator, args, kwargs or {}))
                if len({argument["device"] for argument in arguments}) > 1:
                    _report(operator.name(), arguments, traced=True)
        raise


def _first_tensor(index: int) -> bool:
    """One that the compiler makes for itself does not show that the script wants the device."""
    compiling = "torch._guards" in sys.modules and events.current_compile() is not None
    if not compiling or events.is_new("tensor-made", os.getpid(), index):
        events.emit("tensor-made", device=index, compiling=compiling)
    return not compiling


def attach(torch: Any) -> None:
    from crosswire_probes import _native

    _native.observe_operators(_report, _first_tensor)


def attach_to_tracing(fake_tensor: Any) -> None:
    wrap(fake_tensor.FakeTensorMode, "dispatch", _dispatch_fake)

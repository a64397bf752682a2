"""Reports operators that failed with tensors on several devices, in any thread."""

import sys
import traceback
from typing import Any

from crosswire_probes import events
from crosswire_site.patching import wrap


def _replica() -> dict[str, Any]:
    for frame, _ in traceback.walk_stack(None):
        module = frame.f_globals.get("__name__")
        if frame.f_code.co_name == "_worker" and module == "torch.nn.parallel.parallel_apply":
            return {
                "replica": frame.f_locals["i"],
                "replica_device": f"cuda:{frame.f_locals['device']}",
            }
    return {}


def _innermost_line() -> str:
    """As a traceback prints it, so that the failure can be recognised in one."""
    for frame, line in traceback.walk_stack(None):
        if not frame.f_globals.get("__name__", "").startswith("crosswire_"):
            return f'File "{frame.f_code.co_filename}", line {line},'
    return ""


def _report(operator: str, arguments: list[dict[str, Any]], traced: bool = False) -> None:
    from crosswire_probes import _native

    with events.observing("dispatcher"):
        events.emit(
            "operator-failed",
            operator=operator,
            arguments=arguments,
            location=_native.caller(),
            frame=_innermost_line(),
            traced=traced,
            compile=events.current_compile(),
            **_replica(),
        )


def _merge_fake_devices(original: Any, operator: Any, flat_arguments: Any) -> Any:
    try:
        return original(operator, flat_arguments)
    except RuntimeError:
        with events.observing("dispatcher"):
            tensor_type = sys.modules["torch"].Tensor
            arguments = [
                {"name": f"#{position}", "device": str(value.device), "dim": value.dim()}
                for position, value in enumerate(flat_arguments)
                if isinstance(value, tensor_type) and value.device.type == "cuda"
            ]
            _report(operator.name(), arguments, traced=True)
        raise


def attach(torch: Any) -> None:
    from crosswire_probes import _native

    _native.observe_operators(_report)


def attach_to_tracing(fake_tensor: Any) -> None:
    wrap(fake_tensor.FakeTensor, "_find_common_device", _merge_fake_devices)

"""Reports how far a script got with CUDA, so that one which skipped itself is not a pass."""

import sys
from typing import Any

from crosswire_probes import events
from crosswire_site.patching import wrap


def _report_calls(owner: Any, name: str, event: str) -> None:
    def around(original: Any, *args: Any) -> Any:
        if events.is_new(event):
            events.emit(event)
        return original(*args)

    wrap(owner, name, around)


def attach(cuda: Any) -> None:
    cuda._lazy_call(lambda: events.emit("cuda-started"))
    # Until CUDA starts, device_count() asks this. Dynamo knows device_count itself by identity.
    _report_calls(cuda, "_device_count_nvml", "devices-counted")
    _report_calls(sys, "exit", "exit-called")

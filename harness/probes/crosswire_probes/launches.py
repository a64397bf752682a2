"""Connects the launch check, which is a preloaded library, or else watches emulated contexts."""

import os
import sys
from typing import Any

from crosswire_probes import events


def _report_context(index: int) -> None:
    from crosswire_probes import _native

    # Inside a compiled region Dynamo would trace the report.
    set_hook = sys.modules["torch"]._C._dynamo.eval_frame.set_eval_frame
    hook = set_hook(None)
    with events.observing("launches"):
        location, call = _native.caller_of(sys._getframe().f_back)
        events.emit("context-created", device=index, location=location, call=call)
    set_hook(hook)


def attach(torch: Any) -> None:
    from crosswire_probes import _native

    if os.environ.get("CROSSWIRE_PROVIDER") == "emulated":
        sys.modules["crosswire_emulated._native"].observe_contexts(_report_context)
    elif not _native.connect_launch_probe():
        raise LookupError("its library is not loaded; keep LD_PRELOAD for child processes")

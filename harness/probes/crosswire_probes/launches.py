"""Gives the launch check, which is a preloaded library, the running Python line."""

import os
from typing import Any


def attach(torch: Any) -> None:
    from crosswire_probes import _native

    if os.environ.get("CROSSWIRE_PROVIDER") != "emulated" and not _native.connect_launch_probe():
        raise LookupError("its library is not loaded; keep LD_PRELOAD for child processes")

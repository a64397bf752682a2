"""Gives each step of each test its own event and gap logs, and has the harness read them."""

import itertools
import json
import os
import pathlib
import subprocess
import tempfile
from typing import Any

from crosswire_pytest import launch


class Logs:
    def __init__(self) -> None:
        self._keeper = tempfile.TemporaryDirectory(prefix="crosswire-", ignore_cleanup_errors=True)
        self._folder = pathlib.Path(self._keeper.name)
        self._steps = itertools.count()
        # A hit is explained by its entry's write, so each xdist worker has caches of its own.
        self._history = self._folder / "history"
        self._history.touch()
        self._outer = dict(os.environ)
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(self._folder / "inductor")
        os.environ["TRITON_CACHE_DIR"] = str(self._folder / "triton")
        self._begin()

    def _begin(self) -> None:
        step = next(self._steps)
        self._events, self._gaps = self._folder / f"events-{step}", self._folder / f"gaps-{step}"
        os.environ.update(CROSSWIRE_EVENTS=str(self._events), CROSSWIRE_GAP_LOG=str(self._gaps))

    def _diagnose(self, events: pathlib.Path) -> dict[str, Any]:
        words = [launch.command(), "findings", str(self._history), str(events)]
        report = json.loads(subprocess.check_output(words, env=self._outer))
        seen = events.read_bytes()
        # Under `check`, that command must see them too.
        for path in filter(None, (str(self._history), self._outer.get("CROSSWIRE_EVENTS"))):
            with open(path, "ab") as log:
                log.write(seen)
        events.unlink()
        keys = "findings", "devices_used", "graphs"
        return {key: report["results"][0][key] for key in keys} | {
            "unattached": report["unattached_probes"]
        }

    def end_step(self) -> dict[str, Any]:
        """What was observed since the last call, as plain data, which xdist can pass on."""
        events, gaps = self._events, self._gaps
        self._begin()
        observed = self._diagnose(events) if events.exists() else {}
        if gaps.exists():
            observed.update(gap=gaps.read_text(errors="replace").partition("\n")[0], findings=[])
        return observed

    def close(self) -> None:
        for name in "CROSSWIRE_EVENTS", "CROSSWIRE_GAP_LOG":
            os.environ[name] = self._outer.get(name, "")
        self._keeper.cleanup()

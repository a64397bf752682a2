"""Asks one long-lived `crosswire judge` for each verdict. The plugin decides nothing itself."""

import itertools
import json
import os
import subprocess
import tempfile
from typing import Any

from crosswire_probes import events
from crosswire_pytest import launch

Answer = dict[str, Any]


class Judge:
    def __init__(self) -> None:
        self._keeper = tempfile.TemporaryDirectory(prefix="crosswire-", ignore_cleanup_errors=True)
        self._log = os.path.join(self._keeper.name, "events")
        self._judged_bytes = 0
        self._steps = itertools.count()
        self._is_open = False
        self._outer_log = os.environ["CROSSWIRE_EVENTS"]
        os.close(os.open(self._log, os.O_CREAT, 0o600))
        has_probes = "CROSSWIRE_PROBES" in os.environ
        sees_devices = has_probes or os.environ["CROSSWIRE_PROVIDER"] == "emulated"
        words = [self._log, self._outer_log, str(os.getpid()), os.environ["CROSSWIRE_DEVICE_COUNT"]]
        self._process = subprocess.Popen(
            [launch.command(), "judge", *words, "seen" if sees_devices else "unseen"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,  # An interrupt is pytest's to answer.
        )
        os.environ["CROSSWIRE_EVENTS"] = self._log
        events.repeat_blind()
        if has_probes:
            # A hit is explained by its entry's write, so each xdist worker has caches of its own.
            os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(self._keeper.name, "inductor")
            os.environ["TRITON_CACHE_DIR"] = os.path.join(self._keeper.name, "triton")

    def _say(self, word: str) -> None:
        assert self._process.stdin
        self._process.stdin.write(f"{word}\n".encode())

    def _ask(self, word: str) -> Answer:
        assert self._process.stdout
        self._say(word)
        line = b""
        while not line.endswith(b"\n"):
            if not (part := self._process.stdout.read(1 << 16)):
                raise RuntimeError("crosswire: the process that judges the tests has gone")
            line += part
        answer: Answer = json.loads(line)
        return answer

    def judge_step(self, failed: bool) -> Answer | None:
        """Of what was observed since the last step. None if nothing was."""
        events.flush()
        size = os.stat(self._log).st_size
        if size == self._judged_bytes:
            return None
        self._judged_bytes, self._is_open = size, True
        os.environ["CROSSWIRE_STEP"] = str(next(self._steps))
        return self._ask("failed" if failed else "passed")

    def end_step(self, is_expected: bool) -> None:
        if self._is_open:
            self._say("excuse" if is_expected else "keep")
        self._is_open = False

    def judge_session(self) -> Answer:
        return self._ask("session")

    def close(self) -> None:
        os.environ["CROSSWIRE_EVENTS"] = self._outer_log
        self._say("quit")  # A forked child may still hold the pipe open.
        self._process.wait()
        for pipe in self._process.stdin, self._process.stdout:
            assert pipe
            pipe.close()
        self._keeper.cleanup()

"""Groups a shifted suite's findings by the line at fault, and keeps them in a file."""

import collections
import json
import linecache
import pathlib
import shlex
from typing import Any

import pytest

from crosswire_probes import events

_SCHEMA = 1


class Bugs:
    def __init__(self, config: Any) -> None:
        self._root = config.rootpath
        option = config.option
        self._destination = (
            option.crosswire_json and config.invocation_params.dir / option.crosswire_json
        )
        self._known = self._read(option.crosswire_baseline) if option.crosswire_baseline else set()
        self._bugs: dict[tuple[str, str], dict[str, Any]] = {}
        self._tests = 0
        self._shifted = self._only_again = 0
        self._unshifted: collections.Counter[str] = collections.Counter()
        if self._destination and (self._destination.is_dir() or self._destination.suffix == ".py"):
            raise pytest.UsageError(
                f"--crosswire-json: {self._destination} is a folder or a script"
            )

    @staticmethod
    def _read(path: str) -> set[tuple[str, str, str]]:
        try:
            stored = json.loads(pathlib.Path(path).read_bytes())
            if stored["schema"] != _SCHEMA:
                raise ValueError(
                    f"its schema is {stored['schema']}, and this release reads {_SCHEMA}"
                )
            return {(bug["kind"], bug["file"], bug["code"]) for bug in stored["bugs"]}
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise pytest.UsageError(
                f"--crosswire-baseline: {path} is not what --crosswire-json writes: {error!r}"
            ) from None

    def _identity(self, finding: dict[str, Any]) -> tuple[str, str, str]:
        """It outlasts edits elsewhere in the file, and a move to another machine."""
        file, _, line = (finding["location"] or "").rpartition(":")
        code = linecache.getline(file, int(line)).strip() if line.isdigit() else ""
        short = file.rpartition("-packages/")[2].removeprefix(f"{self._root}/")
        return finding["kind"], short, code

    def is_known(self, finding: dict[str, Any]) -> bool:
        return self._identity(finding) in self._known

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._tests += report.when == "setup"
        if (outcome := getattr(report, "crosswire_shift", None)) is None:
            return
        if "reason" in outcome:
            self._unshifted[outcome["reason"].partition("\n")[0][:120]] += 1
            return
        self._shifted += 1
        self._only_again += outcome.get("moves") == ["again"]
        for key, finding in {
            (one["kind"], one["location"]): one for one in outcome["causes"]
        }.items():
            bug = self._bugs.setdefault(key, {"tests": 0, "seconds": float("inf")})
            bug["tests"] += 1
            if report.duration < bug["seconds"]:
                identity = dict(zip(("kind", "file", "code"), self._identity(finding), strict=True))
                bug.update(identity, seconds=report.duration, shortest=report.nodeid)
                bug.update(finding=finding, in_baseline=self.is_known(finding))

    def _in_order(self) -> list[dict[str, Any]]:
        return sorted(
            self._bugs.values(), key=lambda bug: (bug["in_baseline"], -bug["tests"], bug["file"])
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        option = session.config.option
        if option.collectonly or option.setuponly or hasattr(session.config, "workerinput"):
            return
        if self._tests and not self._shifted:
            events.report_blind("shift", "no test could be moved to cuda:1", in_use=True)
        if self._destination:
            counts = {
                "tests": self._tests,
                "shifted": self._shifted,
                "not_shifted": self._unshifted,
            }
            document = {"schema": _SCHEMA, **counts, "bugs": self._in_order()}
            self._destination.parent.mkdir(parents=True, exist_ok=True)
            self._destination.write_text(json.dumps(document, indent=1) + "\n")

    def pytest_terminal_summary(self, terminalreporter: Any, config: Any) -> None:
        write = terminalreporter.write_line
        terminalreporter.section("crosswire: shifted to cuda:1")
        for bug in self._in_order():
            finding, known = bug["finding"], ", in the baseline" * bug["in_baseline"]
            write(f"{bug['kind']} at {finding['location']} (tests: {bug['tests']}{known})")
            for line in bug["code"], finding["message"], *finding["details"]:
                write(f"  {line}")
            test = shlex.quote(config.cwd_relative_nodeid(bug["shortest"]))
            write(f"  rerun: pytest --crosswire-shift {test}")
        if self._only_again:
            write(f"{self._only_again} ran only with cuda:1 current, as they use streams or graphs")
        for reason, times in self._unshifted.most_common(5):
            write(f"{times} not shifted, as {reason}")
        write(
            f"bugs: {len(self._bugs)}; tests: {self._tests}; shifted: {self._shifted}; "
            f"not shifted: {self._unshifted.total()}"
        )

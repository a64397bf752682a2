"""Judges each test by what the probes observed, and sums up."""

import os
from collections.abc import Generator
from typing import Any

import pytest

import crosswire_probes
from crosswire_probes import exceptions
from crosswire_pytest.logs import Logs

_NOTHING_JUDGED = 125


def _describe(finding: dict[str, Any]) -> str:
    lines = [
        f"{finding['kind']} ({finding['severity']}): {finding['message']}",
        *finding["details"],
    ]
    if finding["location"] and not any(finding["location"] in line for line in lines):
        lines.append(f"at {finding['location']}")
    return "\n  ".join(lines)


def _judge(report: Any, observed: dict[str, Any]) -> None:
    report.crosswire = observed
    if gap := observed.get("gap"):
        # Whatever followed a gap, even a pass, says nothing about the code under test.
        reason = f"Skipped: crosswire: the {os.environ['CROSSWIRE_PROVIDER']} provider lacks {gap}"
        report.outcome, report.longrepr = "skipped", (report.fspath, None, reason)
        vars(report).pop("wasxfail", None)
    if not (findings := observed.get("findings")):
        return
    text = "\n".join(map(_describe, findings))
    if report.passed and any(finding["severity"] == "error" for finding in findings):
        report.outcome, report.longrepr = (
            "skipped" if hasattr(report, "wasxfail") else "failed",
            text,
        )
    elif hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("crosswire", text)
    else:
        report.sections.append(("crosswire", text))


class Watch:
    def __init__(self) -> None:
        self._logs = Logs()
        self._observed: list[dict[str, Any]] = []
        self._judged = False
        crosswire_probes.install()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed and (call := getattr(report, "call", None)) and call.excinfo:
            exceptions.report(call.excinfo.value.__cause__ or call.excinfo.value, "test")
        _judge(report, self._logs.end_step())

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if call.excinfo and not call.excinfo.errisinstance(pytest.skip.Exception):
            exceptions.report(call.excinfo.value, "test")
        _judge(report, self._logs.end_step())

    def pytest_collectreport(self, report: Any) -> None:
        if observed := getattr(report, "crosswire", None):
            self._observed.append(observed)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.pytest_collectreport(report)
        self._judged |= report.when == "call" and (report.passed or hasattr(report, "wasxfail"))

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        option = session.config.option
        only_lists = (
            option.collectonly or option.setuponly or hasattr(session.config, "workerinput")
        )
        if exitstatus == 0 and session.testscollected and not (self._judged or only_lists):
            session.exitstatus = _NOTHING_JUDGED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        def every(key: str) -> list[Any]:
            return [item for observed in self._observed for item in observed.get(key, ())]

        devices = sorted(set(every("devices_used")), key=lambda name: (len(name), name))
        graphs = sum(observed.get("graphs", 0) for observed in self._observed)
        gaps = {observed["gap"] for observed in self._observed if "gap" in observed}
        unattached = {probe["probe"]: probe["reason"] for probe in every("unattached")}
        provider = os.environ["CROSSWIRE_PROVIDER"]
        write = terminalreporter.write_line
        terminalreporter.section(f"crosswire: {provider} x{os.environ['CROSSWIRE_DEVICE_COUNT']}")
        for probe, reason in sorted(unattached.items()):
            write(f"the {probe} probe could not attach, so it saw nothing: {reason}")
        for gap in sorted(gaps):
            write(f"skipped, as the {provider} provider lacks {gap}")
        write(f"devices used: {', '.join(devices) or 'none'}; graphs compiled: {graphs}")

    def pytest_unconfigure(self) -> None:
        self._logs.close()

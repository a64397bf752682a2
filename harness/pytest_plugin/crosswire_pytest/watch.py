"""Tells the judge how each step of each test ended, applies its answers, and sums up."""

import collections
import contextlib
import os
import unittest
from collections.abc import Generator, Iterator
from typing import Any

import pytest

from crosswire_probes import events, exceptions, skips
from crosswire_pytest.judge import Answer, Judge
from crosswire_site.patching import wrap

_NOTHING_JUDGED = 125
_SKIPS = pytest.skip.Exception, unittest.SkipTest
_GAP = "crosswire: "


def _describe(finding: dict[str, Any]) -> str:
    lines = [f"{finding['kind']} ({finding['severity']}): {finding['message']}"]
    lines += finding["details"]
    if finding["location"] and not any(finding["location"] in line for line in lines):
        lines.append(f"at {finding['location']}")
    return "\n  ".join(lines)


def findings_in(answer: Answer | None) -> str:
    return "\n".join(map(_describe, answer["findings"])) if answer else ""


def _outcome_for(answer: Answer | None, has_failed: bool) -> Any:
    """The exception that makes pytest agree with the answer, if it would not by itself."""
    if not answer or answer["verdict"] == "pass" or (has_failed and answer["verdict"] != "skip"):
        return None
    try:
        if answer["verdict"] == "skip":
            pytest.skip(_GAP + answer["message"])
        is_blamed = any(finding["severity"] == "error" for finding in answer["findings"])
        pytest.fail(findings_in(answer) if is_blamed else answer["message"], pytrace=False)
    except (pytest.skip.Exception, pytest.fail.Exception):
        return pytest.ExceptionInfo.from_current()


class Watch:
    def __init__(self) -> None:
        self._judge = Judge()
        # What was wrong as each shared fixture was set up. That holds for all of its users.
        self._fixtures: dict[Any, Answer] = {}
        self._gaps: collections.Counter[str] = collections.Counter()
        self._has_passed = False
        self._session: Answer | None = None
        self._is_in_one_step = False

    @contextlib.contextmanager
    def in_one_step(self) -> Iterator[None]:
        """For a shifted run, which is judged as a whole, and whose skips are not the suite's."""
        self._judge.judge_step(failed=False)
        self._judge.end_step(is_expected=False)
        self._is_in_one_step = True
        try:
            yield
        finally:
            self._is_in_one_step = False

    def judge_whole_step(self) -> Answer:
        answer = self._judge.judge_step(failed=False)
        assert answer
        return answer

    def end_step(self, is_expected: bool) -> None:
        self._judge.end_step(is_expected)

    def _judge_step(self, error: BaseException | None, test: str) -> Answer | None:
        failed = error is not None and not isinstance(error, (*_SKIPS, pytest.xfail.Exception))
        if error and (failed or self._is_in_one_step):
            exceptions.report(error, "test", test)
        return None if self._is_in_one_step else self._judge.judge_step(failed)

    def _end_step(self, report: Any, function: Any, error: BaseException | None) -> None:
        if self._is_in_one_step:
            return
        is_expected = hasattr(report, "wasxfail")
        self._judge.end_step(is_expected)
        if report.skipped and not is_expected:
            reason = str(report.longrepr[2]).removeprefix("Skipped: ")
            if reason.startswith(_GAP):  # The test's own conditions had no part in it.
                function = error = None
            skips.report_skip("pytest", report.nodeid, reason, function, error)
        elif report.when == "call" and not report.failed and not self._has_passed:
            self._has_passed = True
            events.emit("test-passed")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        report = (yield).get_result()
        excinfo = getattr(getattr(report, "call", None), "excinfo", None)
        error = excinfo and (excinfo.value.__cause__ or excinfo.value)
        answer = self._judge_step(error, report.nodeid)
        if outcome := _outcome_for(answer, report.failed):
            is_skip = outcome.errisinstance(pytest.skip.Exception)
            report.outcome = "skipped" if is_skip else "failed"
            report.longrepr = (
                (report.fspath, 0, outcome.value.msg) if is_skip else outcome.value.msg
            )
        elif text := findings_in(answer):
            report.sections.append(("crosswire", text))
        self._end_step(report, None, error)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        excinfo = (yield).excinfo
        if fixturedef.scope == "function":
            return
        if not self._is_in_one_step:
            self._fixtures.pop(fixturedef, None)
        answer = self._judge_step(excinfo and excinfo[1], fixturedef.argname)
        self._judge.end_step(bool(request._pyfuncitem.get_closest_marker("xfail")))
        if answer and answer["verdict"] != "pass":
            self._fixtures[fixturedef] = answer

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: Any) -> None:
        # A unittest.TestCase cleans up before pytest reports, and may meet a gap as it does.
        def report_at_once(original: Any, info: Any) -> None:
            if not isinstance(info[1], (*_SKIPS, pytest.xfail.Exception)):
                exceptions.report(info[1], "test", item.nodeid)
            original(info)

        if hasattr(item, "_addexcinfo"):
            wrap(item, "_addexcinfo", report_at_once)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        # For a unittest.TestCase, pytest has yet to move the error from here into the call.
        pending = getattr(item, "_excinfo", None)
        excinfo = pending[0] if pending else call.excinfo
        error = excinfo and excinfo.value
        answer = self._judge_step(error, item.nodeid)
        if call.when == "setup" and (info := getattr(item, "_fixtureinfo", None)):
            used = [one for chain in info.name2fixturedefs.values() for one in chain]
            answer = next((self._fixtures[one] for one in used if one in self._fixtures), answer)
        # Before pytest's own hooks, so that they apply xfail as to any other outcome.
        has_failed = error is not None and not isinstance(error, _SKIPS)
        outcome = _outcome_for(answer, has_failed)
        if outcome and pending:
            pending[0] = outcome
        elif outcome:
            call.excinfo = outcome
        report = (yield).get_result()
        if not outcome and (text := findings_in(answer)):
            if hasattr(report.longrepr, "addsection"):
                report.longrepr.addsection("crosswire", text)
            else:
                report.sections.append(("crosswire", text))
        self._end_step(report, getattr(item, "function", None), error)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped and isinstance(report.longrepr, tuple | list):
            reason = str(report.longrepr[2]).removeprefix("Skipped: ")
            if reason.startswith(_GAP):
                self._gaps[reason.removeprefix(_GAP)] += 1

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.pytest_collectreport(report)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        self._session = self._judge.judge_session()
        option = session.config.option
        only_lists = (
            option.collectonly or option.setuponly or hasattr(session.config, "workerinput")
        )
        ran_nothing = exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        if (
            self._session["verdict"] == "skip"
            and (exitstatus == 0 or ran_nothing)
            and not only_lists
        ):
            session.exitstatus = _NOTHING_JUDGED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not (session := self._session):
            return
        write = terminalreporter.write_line
        provider, count = os.environ["CROSSWIRE_PROVIDER"], os.environ["CROSSWIRE_DEVICE_COUNT"]
        terminalreporter.section(f"crosswire: {provider} x{count}")
        for probe, reason in session["blind"].items():
            write(f"the {probe} probe saw nothing: {reason}")
        for gap, times in sorted(self._gaps.items()):
            write(f"{times} skipped, as {gap}")
        if session["verdict"] == "skip":
            write(f"this is no pass: {session['message']}")
        if "CROSSWIRE_PROBES" not in os.environ:
            write("the probes were off; --crosswire turns them on")
            return
        devices = ", ".join(session["devices_used"]) or "none"
        write(f"devices used: {devices}; graphs compiled: {session['graphs']}")

    def close(self) -> None:
        self._judge.close()

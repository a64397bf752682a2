"""Reports the exceptions that end a process, a thread or a unit test."""

import signal
import sys
import traceback
from typing import Any

from crosswire_probes import events
from crosswire_site.patching import after_import, wrap

_TEXT_LIMIT = 64 * 1024


def _shortened(text: str) -> str:
    half = _TEXT_LIMIT // 2
    return text if len(text) <= _TEXT_LIMIT else f"{text[:half]}\n...\n{text[-half:]}"


def _signal_that_killed_a_child(error: BaseException) -> int | None:
    # The first is subprocess's attribute, the second torch.multiprocessing's.
    status = getattr(error, "returncode", None) or getattr(error, "exit_code", None)
    return -status if isinstance(status, int) and -signal.NSIG < status < 0 else None


def report(error: BaseException, scope: str) -> None:
    events.emit(
        "exception",
        scope=scope,
        type=type(error).__name__,
        message=_shortened(str(error)),
        traceback=_shortened("".join(traceback.format_exception(error))),
        main=getattr(sys.modules.get("__main__"), "__file__", None),
        child_signal=_signal_that_killed_a_child(error),
    )


def _in_process(original: Any, kind: Any, error: BaseException, trace: Any) -> None:
    report(error, "process")
    original(kind, error, trace)


def _in_thread(original: Any, arguments: Any) -> None:
    if isinstance(arguments.exc_value, Exception):
        report(arguments.exc_value, "thread")
    original(arguments)


def _in_multiprocessing(original: Any, process: Any) -> None:
    # multiprocessing prints the traceback itself, and never calls sys.excepthook.
    try:
        original(process)
    except Exception as error:
        report(error, "process")
        raise


def _in_unittest(original: Any, result: Any, test: Any, reason: str) -> None:
    # unittest.main() exits 0 after it has skipped every test.
    events.emit("test-skipped", framework="unittest", reason=str(reason))
    original(result, test, reason)


def _in_failed_test(original: Any, result: Any, *details: Any) -> None:
    if error := details[-1]:  # A subtest that passed has None.
        report(error[1], "test")
    original(result, *details)


def _attach_to_unittest(module: Any) -> None:
    wrap(module.TestResult, "addSkip", _in_unittest)
    for name in "addError", "addFailure", "addSubTest":
        wrap(module.TestResult, name, _in_failed_test)


def attach() -> None:
    after_import("unittest.result", _attach_to_unittest)
    wrap(sys, "excepthook", _in_process)
    after_import("threading", lambda module: wrap(module, "excepthook", _in_thread))
    after_import(
        "multiprocessing.process",
        lambda module: wrap(module.BaseProcess, "run", _in_multiprocessing),
    )

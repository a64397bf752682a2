"""Runs each test as it is, and then on device 1. The judge says whether a library is to blame."""

import contextlib
import glob
import signal
import sys
from collections.abc import Generator, Iterator
from typing import Any

import pytest
from _pytest import runner
from _pytest.assertion import rewrite as assertions
from crosswire_shift import rewriting, runs
from crosswire_shift.moves import State

from crosswire_probes import _native
from crosswire_pytest.judge import Answer
from crosswire_pytest.watch import Watch, findings_in
from crosswire_site.patching import wrap

_ABSENT = object()


def _rewrite_too(original: Any, tree: Any, source: Any, path: Any = None, *rest: Any) -> None:
    original(tree, source, path, *rest)
    if rewriting.is_test_code(str(path)):
        rewriting.rewrite(tree)


def _test_files(config: Any) -> list[str]:
    root = glob.escape(str(config.rootpath))
    folders = [f"{root}{above}/{name}/*" for above in ("", "/*") for name in ("test", "tests")]
    names = ["test_*.py", "*_test.py", "conftest.py", "testing.py", "testing_utils.py"]
    helpers = ["*/testing/*", "*/test_utils/*", "<doctest *"]
    # A star would match slashes too, and so any file below a folder whose name fits.
    return [
        *folders,
        *helpers,
        *(f"/{name}" for name in sorted({*names, *config.getini("python_files")})),
    ]


class _SharedFixture:
    """One that outlives a test and has to do with a device, as it is in the run that is not on."""

    def __init__(self, definition: Any) -> None:
        self._definition = definition
        self._result = None
        self._finalizers: list[Any] = []
        # setUpClass and its like leave what they make in their class or module.
        self.owner: Any = None
        self.attributes: dict[str, Any] = {}

    def swap(self) -> None:
        definition = self._definition
        definition.cached_result, self._result = self._result, definition.cached_result
        definition._finalizers, self._finalizers = self._finalizers, definition._finalizers
        for name, value in self.attributes.items():
            self.attributes[name] = vars(self.owner).get(name, _ABSENT)
            if value is not _ABSENT:
                setattr(self.owner, name, value)

    def finish(self) -> None:
        """Tears down the shifted one."""
        self.swap()
        try:
            while self._definition._finalizers:
                with contextlib.suppress(Exception):  # The control's own teardown is still to come.
                    self._definition._finalizers.pop()()
        finally:
            self.swap()


class Shift:
    def __init__(self, config: Any, watch: Watch) -> None:
        self._watch = watch
        self._time_limit = 0.0
        self._shared: dict[Any, _SharedFixture] = {}
        rewriting.install(_test_files(config))
        wrap(assertions, "rewrite_asserts", _rewrite_too)
        assertions.PYC_TAIL = "-shift" + assertions.PYC_TAIL

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Generator[None, Any, None]:
        if fixturedef.scope == "function" or State.is_moving:
            yield
            return
        owner = getattr(request.node, "obj", None)
        before = dict(vars(owner)) if owner else {}
        had_asked, State.has_asked = State.has_asked, False
        _native.take_touched_devices()
        yield
        uses_shared = any(one.argname in fixturedef.argnames for one in self._shared)
        if State.has_asked or uses_shared or _native.take_touched_devices():
            shared = self._shared[fixturedef] = _SharedFixture(fixturedef)
            after = vars(owner) if owner else {}
            changed = (name for name in after if after[name] is not before.get(name, _ABSENT))
            shared.owner, shared.attributes = owner, dict.fromkeys(changed, _ABSENT)
            fixturedef.addfinalizer(lambda: self._shared.pop(fixturedef).finish())
        State.has_asked |= had_asked

    def _uses_shared_fixture(self, item: Any) -> bool:
        return any(one.argname in getattr(item, "fixturenames", ()) for one in self._shared)

    @contextlib.contextmanager
    def _with_shifted_fixtures(self) -> Iterator[None]:
        shared = list(self._shared.values())
        for one in shared:
            one.swap()
        try:
            yield
        finally:
            for one in reversed(shared):
                one.swap()

    def _run(self, item: Any) -> list[Any]:
        # pytest-timeout has set one alarm, and each run should have the whole of it.
        signal.setitimer(signal.ITIMER_REAL, self._time_limit)
        try:
            # With its parent as the next, whatever it shares with other tests stays set up.
            return list(runner.runtestprotocol(item, log=False, nextitem=item.parent))
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _run_shifted(self, item: Any, move: str) -> Answer:
        with self._watch.in_one_step(), self._with_shifted_fixtures(), runs.shifted(move):
            # Shared fixtures that are set up already have moved their part.
            State.has_asked = self._uses_shared_fixture(item)
            self._run(item)
        return self._watch.judge_whole_step()

    def _shift(self, item: Any, call: Any, examples: dict[str, Any] | None) -> dict[str, Any]:
        bugs = item.config.pluginmanager.getplugin("crosswire-bugs")
        moves = runs.moves_after_control()
        for move in moves:
            if examples is not None:
                item.dtest.globs = dict(examples)
            answer = self._run_shifted(item, move)
            causes = [one for one in answer["findings"] if one["severity"] == "error"]
            is_known = all(bugs.is_known(one) for one in causes)
            self._watch.end_step(is_expected=is_known)
            if causes:
                if not is_known:
                    call.outcome = "failed"
                    call.longrepr = f"on cuda:1 ({move}):\n{findings_in(answer)}"
                return {"causes": causes}
            if answer["verdict"] != "pass":
                return {"reason": answer["message"]}
        return {"causes": [], "moves": moves}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any, nextitem: Any) -> bool:
        hooks = item.ihook
        hooks.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        # A doctest empties its globals as it ends.
        examples = dict(item.dtest.globs) if hasattr(item, "dtest") else None
        runs.begin_control()
        self._time_limit = signal.getitimer(signal.ITIMER_REAL)[0]
        reports = self._run(item)
        call = next((one for one in reports if one.when == "call"), None)
        if call and all(one.passed for one in reports) and not hasattr(call, "wasxfail"):
            asks = State.has_asked or self._uses_shared_fixture(item)
            if asks and sys.modules["torch"].cuda.is_initialized():
                call.crosswire_shift = self._shift(item, call, examples)
            else:
                call.crosswire_shift = {"reason": "it names no GPU"}
        if item.session.shouldfail or item.session.shouldstop:
            nextitem = None
        rest = pytest.CallInfo.from_call(
            lambda: item.session._setupstate.teardown_exact(nextitem), "teardown"
        )
        if rest.excinfo:
            reports[-1] = pytest.TestReport.from_item_and_call(item, rest)
        for report in reports:
            hooks.pytest_runtest_logreport(report=report)
        hooks.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

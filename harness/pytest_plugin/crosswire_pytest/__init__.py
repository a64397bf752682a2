"""The pytest plugin: `--crosswire`, and the `requires_multigpu` marker."""

import importlib
import os
from typing import Any

import pytest

from crosswire_pytest import launch


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("crosswire")
    group.addoption("--crosswire", action="store_true", help="run on crosswire's devices")
    group.addoption("--crosswire-count", type=int, metavar="N", help="how many (default: 2)")
    group.addoption(
        "--crosswire-devices",
        choices=["auto", "native", "split", "emulated"],
        help="their provider (default: auto)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    # A conftest.py may import torch, and the devices must be there before that.
    if early_config.known_args_namespace.crosswire and "CROSSWIRE_PROVIDER" not in os.environ:
        launch.restart_on_devices(early_config)


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", "requires_multigpu(n=2): skip with fewer than n devices")
    option = config.option
    if option.crosswire:
        launch.check_devices(option)
        watch = importlib.import_module("crosswire_pytest.watch").Watch()
        config.pluginmanager.register(watch, "crosswire-watch")
    elif option.crosswire_count is not None or option.crosswire_devices:
        raise pytest.UsageError("--crosswire-count and --crosswire-devices go with --crosswire")


def _needed(n: int = 2) -> int:
    return n


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: Any) -> None:
    for marker in item.iter_markers("requires_multigpu"):
        needed = _needed(*marker.args, **marker.kwargs)
        present = importlib.import_module("torch").cuda.device_count()
        if present < needed:
            advice = f"use --crosswire --crosswire-count {needed}"
            pytest.skip(f"needs {needed} GPUs, and has {present}; {advice}")


# These two are for `check -m pytest`.


def pytest_runtest_logreport(report: Any) -> None:
    if report.skipped and os.environ.get("CROSSWIRE_EVENTS"):
        events = importlib.import_module("crosswire_probes.events")
        events.emit("test-skipped", framework="pytest", reason=report.nodeid)


def pytest_exception_interact(call: Any) -> None:
    # An error that failed a test was not one that the script caught.
    if os.environ.get("CROSSWIRE_EVENTS"):
        importlib.import_module("crosswire_probes.exceptions").report(call.excinfo.value, "test")

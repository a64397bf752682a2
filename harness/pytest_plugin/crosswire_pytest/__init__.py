"""The pytest plugin: `--crosswire`, `--crosswire-shift`, and the `requires_multigpu` marker."""

import importlib
import os
from typing import Any

import pytest

from crosswire_pytest import launch


def pytest_addoption(parser: Any) -> None:
    group = parser.getgroup("crosswire")
    group.addoption("--crosswire", action="store_true", help="run on crosswire's devices")
    group.addoption(
        "--crosswire-shift", action="store_true", help="run each test again on device 1"
    )
    group.addoption("--crosswire-json", metavar="FILE", help="write the bugs that shifting finds")
    group.addoption("--crosswire-baseline", metavar="FILE", help="fail only on bugs not in FILE")
    group.addoption("--crosswire-count", type=int, metavar="N", help="how many (default: 2)")
    group.addoption(
        "--crosswire-devices",
        choices=["auto", "native", "split", "emulated"],
        help="their provider (default: auto)",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    # A conftest.py may import torch, and the devices must be there before that.
    option = early_config.known_args_namespace
    if option.crosswire or option.crosswire_shift:
        launch.restart_if_needed(early_config)
        os.environ["CROSSWIRE_PROBES"] = "1"
        importlib.import_module("crosswire_probes").install_probes()
    # Under `check` and `exec` too, so that a suite gets the same verdicts however it is started.
    if os.environ.get("CROSSWIRE_EVENTS") and "CROSSWIRE_PROVIDER" in os.environ:
        watch = importlib.import_module("crosswire_pytest.watch").Watch()
        early_config.pluginmanager.register(watch, "crosswire-watch")
        early_config.add_cleanup(watch.close)
        if option.crosswire_shift:
            shift = importlib.import_module("crosswire_pytest.shift").Shift(early_config, watch)
            early_config.pluginmanager.register(shift, "crosswire-shift")
        elif "CROSSWIRE_PROBES" in os.environ:
            importlib.import_module("crosswire_probes").lighten_probes()


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", "requires_multigpu(n=2): skip with fewer than n devices")
    option = config.option
    if option.crosswire_shift:
        bugs = importlib.import_module("crosswire_pytest.bugs").Bugs(config)
        config.pluginmanager.register(bugs, "crosswire-bugs")
    elif option.crosswire_json or option.crosswire_baseline:
        raise pytest.UsageError(
            "--crosswire-json and --crosswire-baseline go with --crosswire-shift"
        )
    if option.crosswire or option.crosswire_shift:
        launch.check_devices(option)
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

"""Starts pytest again under `crosswire exec`."""

import os
import pathlib
import shutil
import sys
from typing import Any

import pytest


def command() -> str:
    launcher = pathlib.Path(__file__).resolve().parents[2].parent / "crosswire"
    installed = pathlib.Path(__file__).parents[1] / "crosswire_command/bin/crosswire"
    for name in os.environ.get("CROSSWIRE_COMMAND", ""), str(installed), str(launcher), "crosswire":
        if found := shutil.which(name):
            return found
    raise pytest.UsageError(
        "--crosswire: put the crosswire command on the PATH, or its path in CROSSWIRE_COMMAND"
    )


def restart_if_needed(config: Any) -> None:
    """Once for the devices, and on real ones again for the launch check, which `exec` lacks."""
    option = config.known_args_namespace
    library = os.environ.get("CROSSWIRE_LAUNCH_LIBRARY", "")
    preloaded = os.environ.get("LD_PRELOAD", "")
    words = []
    if not (os.environ.get("CROSSWIRE_PROVIDER") and os.environ.get("CROSSWIRE_EVENTS")):
        words += [command(), "exec", "--python", sys.executable]
        if option.crosswire_count is not None:
            words += ["--count", str(option.crosswire_count)]
        if option.crosswire_devices:
            words += ["--devices", option.crosswire_devices]
        words.append("--")
    elif os.path.basename(library) in preloaded:
        return
    else:
        # A space would split the path. crosswire has then put its folder on the search path.
        name = os.path.basename(library) if " " in library else library
        os.environ["LD_PRELOAD"] = f"{name}:{preloaded}"
    # `python -m pytest` puts the current folder on the path, and `pytest` does not.
    is_module = sys.argv[0].endswith("__main__.py")
    start = ["-m", "pytest"] if is_module else ["-c", _WITHOUT_CURRENT_FOLDER]
    if capture := config.pluginmanager.getplugin("capturemanager"):
        capture.stop_global_capturing()
    arguments = map(str, config.invocation_params.args)
    words += [sys.executable, *start, *arguments]
    os.execv(words[0], words)


_WITHOUT_CURRENT_FOLDER = (
    "import sys; sys.path[:] = filter(None, sys.path); import pytest; sys.exit(pytest.main())"
)


def check_devices(option: Any) -> None:
    """Under a `crosswire exec` of the user's own, the devices have been chosen already."""
    if "CROSSWIRE_PROBES" not in os.environ:
        raise pytest.UsageError("--crosswire: the plugin was loaded too late; install it with pip")
    provider, count = os.environ["CROSSWIRE_PROVIDER"], int(os.environ["CROSSWIRE_DEVICE_COUNT"])
    wrong_provider = option.crosswire_devices not in (None, "auto", provider)
    if wrong_provider or option.crosswire_count not in (None, count):
        raise pytest.UsageError(
            f"--crosswire: this is already running on {provider} x{count}; "
            "give --devices and --count to the crosswire command"
        )

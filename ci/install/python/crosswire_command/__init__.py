"""Starts the command that a wheel holds. Importing PyTorch here would cost each run seconds."""

import importlib.util
import os
import pathlib
import signal
import sys

PROGRAM = pathlib.Path(__file__).parent / "bin/crosswire"


def main() -> None:
    variables = dict(os.environ)
    # A folder named torch that is no package has no origin.
    if getattr(importlib.util.find_spec("torch"), "origin", None):
        variables["CROSSWIRE_DEFAULT_PYTHON"] = sys.executable
    # Python ignores these, and the command would inherit that.
    for number in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    os.execve(PROGRAM, ["crosswire", *sys.argv[1:]], variables)

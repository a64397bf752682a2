"""Gives way to the native module, which is built for this PyTorch on first use, in the cache."""

import importlib.util
import os
import subprocess
import sys


def _load() -> None:
    program = os.environ.get("CROSSWIRE_COMMAND")
    program = program or str(importlib.import_module("crosswire_command").PROGRAM)
    command = [program, "env", "package", sys.executable]
    built = subprocess.run(command, stdout=subprocess.PIPE)
    path = os.fsdecode(built.stdout).rstrip("\n") + "/crosswire/_native.so"
    spec = importlib.util.spec_from_file_location(__name__, path)
    if built.returncode != 0 or not spec or not spec.loader:
        raise ImportError("crosswire could not build its native module; the cause is above")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules[__name__] = module


_load()

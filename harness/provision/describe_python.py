"""Prints, as JSON, what the harness and the build need to know about this interpreter.

It does not import torch, which takes seconds. With --abi it does, for the one fact that needs it.
"""

import importlib.metadata
import importlib.util
import json
import os
import re
import runpy
import sys
import sysconfig
from typing import Any


def _folder_of(package: str) -> str | None:
    spec = importlib.util.find_spec(package)
    return os.path.dirname(spec.origin) if spec and spec.origin else None


def _include_folders(torch_root: str) -> list[str]:
    # conda-forge keeps some headers under the prefix alone, and pybind11 in its own package.
    pybind11 = _folder_of("pybind11")
    folders = [
        os.path.join(torch_root, "include"),
        os.path.join(
            os.path.dirname(os.path.realpath(f"{torch_root}/lib/libc10.so")), "../include"
        ),
        os.path.join(pybind11, "include") if pybind11 else "",
    ]
    return [os.path.normpath(folder) for folder in folders if os.path.isdir(folder)]


def _library(torch_root: str, name: str) -> str:
    path = f"{torch_root}/lib/lib{name}.so"
    # conda-forge's 2.4.0 links the others into the package, and leaves this one in the prefix.
    beside = os.path.dirname(os.path.realpath(f"{torch_root}/lib/libc10.so"))
    return path if os.path.exists(path) else f"{beside}/lib{name}.so"


def _describe_torch(root: str) -> dict[str, Any]:
    version = runpy.run_path(os.path.join(root, "version.py"))
    libraries = [_library(root, name) for name in ("c10", "torch_cpu", "torch_python")]
    return {
        "root": root,
        "version": version["__version__"],
        "commit": version.get("git_version") or "",
        "cuda": version.get("cuda") or "",
        "python_library": _library(root, "torch_python"),
        "include": _include_folders(root),
        # A rebuild in place keeps the version, so the files themselves identify a build.
        "build": [[os.path.getsize(path), os.path.getmtime(path)] for path in libraries],
    }


def describe() -> dict[str, Any]:
    root = _folder_of("torch")
    packages = {}
    for package in reversed(list(importlib.metadata.distributions())):
        if name := package.metadata["Name"]:
            packages[re.sub(r"[-_.]+", "-", name).lower()] = package.version
    description = {
        "executable": sys.executable,
        "prefix": sys.prefix,
        "base_prefix": sys.base_prefix,
        "version": ".".join(map(str, sys.version_info[:3])),
        "abi": sysconfig.get_config_var("SOABI"),
        "packages": packages,
        "torch": _describe_torch(root) if root else None,
    }
    if "--abi" in sys.argv:
        description["cxx11_abi"] = int(importlib.import_module("torch")._C._GLIBCXX_USE_CXX11_ABI)
    return description


if __name__ == "__main__":
    # Too old a Python could not even read the rest of this file's calls.
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit("crosswire needs Python 3.10 or newer")
    print(json.dumps(describe()))

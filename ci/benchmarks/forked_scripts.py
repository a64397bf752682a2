"""The library's scripts as a user of pytest-forked would run them: one import, a fork for each."""

import json
import os
import pathlib
import runpy

import pytest
import torch._inductor.compile_fx  # noqa: F401

FOLDER = pathlib.Path(os.environ["BENCHMARK_FOLDER"])


@pytest.mark.parametrize("path", json.loads((FOLDER / "paths.json").read_text()))  # type: ignore[untyped-decorator]
def test_script(path: str, tmp_path: pathlib.Path) -> None:
    # Empty caches, as the cases need, and none of crosswire's shared kernels.
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(tmp_path / "inductor")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    del os.environ["CROSSWIRE_KERNEL_DIR"]
    os.chdir(tmp_path)
    runpy.run_path(path, run_name="__main__")

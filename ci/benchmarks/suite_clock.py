"""A pytest plugin. It puts another project's tests on $TORCH_DEVICE, and times them."""

import os
import sys
import time
from collections.abc import Generator

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop() -> Generator[None, object, object]:
    if testing := sys.modules.get("botorch.utils.testing"):
        testing.BotorchTestCase.device = sys.modules["torch"].device(os.environ["TORCH_DEVICE"])
    started = time.perf_counter()
    result = yield
    print(f"\nfigures: {time.perf_counter() - started}")
    return result

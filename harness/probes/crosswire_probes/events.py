"""Appends events, a JSON object to a line, to the file that all of a case's processes share."""

import contextlib
import errno
import itertools
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

_unattached: dict[str, str] = {}
_seen: set[tuple[Any, ...]] = set()
_compile_numbers = itertools.count()


def emit(event: str, **fields: Any) -> None:
    path = os.environ.get("CROSSWIRE_EVENTS")
    if not path:
        return
    line = json.dumps({"event": event, "pid": os.getpid(), **fields}, ensure_ascii=False) + "\n"
    # Opened each time, as scripts close descriptors and fork. One append is never interleaved.
    try:
        with open(path, "ab") as log:
            log.write(line.encode(errors="replace"))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        # An exception could be caught, and the script then pass for want of this event.
        with contextlib.suppress(OSError):
            os.write(2, f"crosswire: cannot write {path}: {error.strerror}\n".encode())
        os.abort()


def is_new(*key: Any) -> bool:
    """True once for each log, so that a loop does not fill it. Under pytest each test has one."""
    key = (os.environ.get("CROSSWIRE_EVENTS"), *key)
    if key in _seen:
        return False
    _seen.add(key)
    return True


def report_unattached(probe: str, reason: str) -> None:
    if probe not in _unattached:
        _unattached[probe] = reason
        emit("probe-unattached", probe=probe, reason=reason)


def repeat_unattached() -> None:
    """For a forked case, whose probes were attached before it had a log."""
    for probe, reason in _unattached.items():
        emit("probe-unattached", probe=probe, reason=reason)


@contextlib.contextmanager
def observing(probe: str) -> Iterator[None]:
    """A probe that does not fit this release is reported, and never breaks the script."""
    try:
        yield
    except Exception as error:
        report_unattached(probe, f"{type(error).__name__}: {error}")


def current_device() -> str:
    """Never initialises CUDA, which would change how fake tensors read a bare "cuda"."""
    cuda = sys.modules["torch"].cuda
    return f"cuda:{cuda.current_device() if cuda.is_initialized() else 0}"


def current_compile() -> str | None:
    """Names this thread's compilation. Dynamo's own ids start again after a reset."""
    context = sys.modules["torch._guards"].CompileContext.try_get()
    if context is None:
        return None
    if not hasattr(context, "crosswire_name"):
        context.crosswire_name = f"{os.getpid()}.{next(_compile_numbers)}"
    return str(context.crosswire_name)


def miss_is_forced(layer: str) -> bool:
    return os.environ.get("CROSSWIRE_FORCE_MISS") == layer

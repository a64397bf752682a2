"""The launch check of the emulated provider, whose only launches are Inductor's C++ kernels."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from crosswire_probes import events
from crosswire_site.patching import wrap


def _check(name: str, arguments: tuple[Any, ...]) -> None:
    from crosswire_probes import _native

    torch = sys.modules["torch"]
    for position, tensor in enumerate(arguments):
        if not (isinstance(tensor, torch.Tensor) and tensor.is_cuda and tensor.numel()):
            continue
        device, owner = torch.cuda.current_device(), tensor.device.index
        if owner != device and events.is_new(name, device, owner):
            events.emit(
                "launch-crossed",
                kernel=name,
                through="memory",
                device=device,
                owner=owner,
                parameter=position,
                location=_native.caller(),
            )


def _launch(name: str, kernel: Callable[..., Any], *arguments: Any) -> Any:
    with events.observing("launches"):
        _check(name, arguments)
    return kernel(*arguments)


def _wait(original: Any, compiler: Any, scope: dict[str, Any], *args: Any, **kwargs: Any) -> None:
    # Each wrapper module calls this once, to turn its kernels into functions.
    original(compiler, scope, *args, **kwargs)
    for name, kernel in scope.items():
        if name.startswith("cpp_") and callable(kernel):
            scope[name] = functools.partial(_launch, name, kernel)


def attach(module: Any) -> None:
    # 2.3 has the class in codecache, and later releases in a module of its own.
    if "AsyncCompile" in vars(module):
        wrap(module.AsyncCompile, "wait", _wait)

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, SupportsIndex, TypeAlias

import torch
from torch import nn

from crosswire import _compiling, _native, _trees
from crosswire._runner import Runner

DeviceLike: TypeAlias = int | str | torch.device


def _index_of(device: DeviceLike) -> int:
    if isinstance(device, str | torch.device):
        return int(_native.device_named(str(device)).index)
    if isinstance(device, bool) or not isinstance(device, SupportsIndex):
        raise TypeError(
            f"crosswire.DataParallel: expected an int, a string or a torch.device, got {device!r}"
        )
    return int(_native.device_at(operator.index(device)).index)


# A subclass, because code everywhere unwraps a model by testing for nn.DataParallel.
class DataParallel(nn.DataParallel):  # type: ignore[misc]
    """nn.DataParallel with replicas and threads that last, and a torch.compile for each replica.

    A device is an int, a string or a torch.device; with no index it is the current one.
    `compile` is True, False, or the keyword arguments for torch.compile. With `capture`, a
    training step's compiled graphs are replayed as CUDA graphs. Gradients leave their device
    during the backward pass, in buckets of `bucket_cap_mb` MiB.
    """

    _bucket_bytes = 25 << 20

    def __init__(
        self,
        module: nn.Module,
        device_ids: Iterable[DeviceLike] | None = None,
        output_device: DeviceLike | None = None,
        dim: int = 0,
        compile: bool | Mapping[str, Any] = True,
        capture: bool = False,
        bucket_cap_mb: float | None = None,
    ) -> None:
        nn.Module.__init__(self)
        if not isinstance(module, nn.Module):
            raise TypeError(f"crosswire.DataParallel: expected a module, got {type(module)}")
        if isinstance(device_ids, str | int | torch.device):
            raise TypeError(
                f"crosswire.DataParallel: expected a list of devices, got {device_ids!r}; "
                f"put it in brackets"
            )
        if bucket_cap_mb is not None:
            if not 0 <= bucket_cap_mb < 2**40:
                raise ValueError(
                    f"crosswire.DataParallel: expected a size in MiB for bucket_cap_mb, "
                    f"got {bucket_cap_mb!r}"
                )
            self._bucket_bytes = int(bucket_cap_mb * 2**20)
        self.module = module
        self.dim = dim
        options = compile if isinstance(compile, Mapping) else {} if compile else None
        if capture and options is None:
            raise ValueError(
                "crosswire.DataParallel: expected compile with capture, as only a trace shows that "
                "a replay would miss nothing; compile={'backend': 'eager'} keeps the eager kernels"
            )
        self._options = (
            None if options is None else _compiling.with_own_cuda_graphs(options, capture)
        )
        self._frozen = False
        self._runner: Runner | None = None
        self.device_ids: list[int] = []
        # As nn.DataParallel does, it just calls the module on a machine with no accelerator.
        if _native.device_count() == 0:
            return
        if device_ids is None:
            device_ids = range(_native.device_count())
        self.device_ids = [_index_of(device) for device in device_ids]
        _native.check_devices(self.device_ids)
        self.output_device = (
            self.device_ids[0] if output_device is None else _index_of(output_device)
        )
        self.src_device_obj = _native.device_at(self.device_ids[0])
        if len(self.device_ids) == 1:
            module.to(self.src_device_obj)
        else:
            _compiling.refuse_cuda_graphs(module)
        self._current_runner()

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if not self.device_ids:
            return self.module(*args, **kwargs)
        runner = self._current_runner()
        # With no arguments there is nothing to divide.
        inputs, options = (
            self.scatter(args, kwargs, self.device_ids) if args or kwargs else ((), ())
        )
        if not inputs and not options:
            inputs, options = ((),), ({},)
        if len(self.device_ids) == 1:
            output = runner.call_original(self.module, inputs[0], options[0])
            return _trees.moved(output, self.device_ids[0], _index_of(self.output_device))
        with runner.turn:
            replicas = self.replicate(self.module, self.device_ids[: len(inputs)])
            outputs = self.parallel_apply(replicas, inputs, options)
            runner.keep_replicas_for(outputs)
        return self.gather(outputs, self.output_device)

    # forward() goes through these four, as nn.DataParallel's does, for subclasses to override.

    def scatter(
        self, inputs: Any, kwargs: Mapping[str, Any] | None, device_ids: Sequence[DeviceLike]
    ) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        parts = _trees.scatter((inputs, kwargs or {}), list(map(_index_of, device_ids)), self.dim)
        return tuple(part[0] for part in parts), tuple(part[1] for part in parts)

    def replicate(self, module: nn.Module, device_ids: Sequence[DeviceLike]) -> list[nn.Module]:
        indices = list(map(_index_of, device_ids))
        if indices != self.device_ids[: len(indices)]:
            return list(super().replicate(module, indices))
        return self._current_runner().replicate(module, self._frozen)[: len(indices)]

    def parallel_apply(
        self, replicas: Sequence[nn.Module], inputs: Sequence[Any], kwargs: Sequence[Any] | None
    ) -> list[Any]:
        arguments = [one if isinstance(one, list | tuple) else (one,) for one in inputs]
        calls = list(zip(arguments, kwargs or [{}] * len(inputs), strict=True))
        return self._current_runner().apply(replicas, calls)

    def gather(self, outputs: Sequence[Any], output_device: DeviceLike) -> Any:
        return _trees.gather(outputs, _index_of(output_device), self.dim)

    def _current_runner(self) -> Runner:
        if not self._runner or self._runner.devices != self.device_ids:
            self._runner = Runner(list(self.device_ids), self._options, self._bucket_bytes)
        return self._runner

    def freeze(self) -> "DataParallel":
        """For inference: the next call copies the module's tensors, and those after it do not."""
        self._frozen = True
        if self._runner:
            self._runner.expire()
        return self

    def thaw(self) -> "DataParallel":
        self._frozen = False
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_runner": None}

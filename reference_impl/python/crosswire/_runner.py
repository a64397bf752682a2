"""Runs one step on the replicas."""

import contextlib
import contextvars
import dataclasses
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import nn
from torch._utils import ExceptionWrapper

from crosswire import _compiling, _native, _trees
from crosswire._replicas import Replicas

_IDLE_CALLS_BEFORE_DROPPING = 16


@dataclasses.dataclass
class _Set:
    """A replica for each device. A call takes a set that no pending backward pass needs."""

    replicas: Replicas
    signatures: _compiling.Signatures = dataclasses.field(default_factory=_compiling.Signatures)
    compiles: bool = False
    last_call: int = 0


class Runner:
    def __init__(
        self, devices: list[int], compile_options: Mapping[str, Any] | None, bucket_bytes: int
    ) -> None:
        self.devices = devices
        self._bucket_bytes = bucket_bytes
        self.turn = threading.RLock()
        self._workers = _native.Workers(devices)
        self._callers = [_compiling.make_caller(i, compile_options) for i in range(len(devices))]
        self._always_compiles = compile_options is not None
        self._current = _Set(Replicas(devices, bucket_bytes))
        self._sets = [self._current]
        self._calls = 0
        self._is_settled = False  # Frozen, and copied since.

    def call_original(self, module: nn.Module, args: Any, kwargs: Any) -> Any:
        """One device needs no replica, so what the module assigns to itself stays."""
        compiling = _compiling.retainable() if self._always_compiles else contextlib.nullcontext()
        with torch.cuda.device(self.devices[0]), compiling:
            return self._callers[0](module, args, kwargs)

    def replicate(self, module: nn.Module, frozen: bool) -> list[nn.Module]:
        with self.turn:
            chosen = self._current if frozen and self._is_settled else self._free_set()
            self._current, self._is_settled = chosen, frozen
            if chosen.replicas.update(module, frozen):
                chosen.signatures.clear()
                is_compiled = _compiling.holds_compiled_code(module)
                if is_compiled:
                    _compiling.refuse_cuda_graphs(module)
                chosen.compiles = self._always_compiles or is_compiled
            return list(chosen.replicas.roots)

    def _free_set(self) -> _Set:
        self._calls += 1
        free = next((one for one in self._sets if not one.replicas.are_in_use()), None)
        if free is None:
            self._sets.append(free := _Set(Replicas(self.devices, self._bucket_bytes)))
        free.last_call = self._calls
        # A set that is dropped lives on in any graph that holds it.
        oldest = self._calls - _IDLE_CALLS_BEFORE_DROPPING
        self._sets = [one for one in self._sets if one.last_call > oldest]
        return free

    def keep_replicas_for(self, outputs: Any) -> None:
        if torch.is_grad_enabled():
            self._current.replicas.claim_for(_trees.leaves(outputs))

    def expire(self) -> None:
        self._is_settled = False
        for one in self._sets:
            one.replicas.expire()

    def apply(self, replicas: Sequence[nn.Module], inputs: list[Any]) -> list[Any]:
        """`inputs` has the args and kwargs of each replica."""
        with self.turn:
            own = self._current
            if any(
                a is not b for a, b in zip(replicas, own.replicas.roots or [None], strict=False)
            ):
                # A subclass made them, so nothing says whether they will compile.
                compiles = self._always_compiles or _compiling.holds_compiled_code(replicas[0])
                own = _Set(own.replicas, compiles=compiles)
            if not own.compiles:
                return self._apply(replicas, inputs, in_turn=False)
            _compiling.let_backward_graphs_overlap()
            signature = own.signatures.of(inputs)
            with _compiling.retainable():
                outputs = self._apply(replicas, inputs, in_turn=signature not in own.signatures)
            own.signatures.add(signature)
            return outputs

    def _apply(self, replicas: Sequence[nn.Module], inputs: list[Any], in_turn: bool) -> list[Any]:
        outputs: list[Any] = [None] * len(inputs)
        errors: dict[int, Any] = {}

        def task(i: int) -> None:
            if in_turn and errors:
                return
            try:
                outputs[i] = contexts[i].run(self._callers[i], replicas[i], *inputs[i])
            except BaseException:
                errors[i] = ExceptionWrapper(where=f"in replica {i} on device {self.devices[i]}")

        with _compiling.compiling_backward_now() if in_turn else contextlib.nullcontext():
            # Recent releases keep the compiler's settings in context variables.
            contexts = [contextvars.copy_context() for _ in inputs]
            self._workers.run(len(inputs), task, in_turn, self._current.replicas.mirror)
        if errors:
            errors[min(errors)].reraise()
        return outputs

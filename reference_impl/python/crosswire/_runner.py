"""Runs one step on the replicas."""

import contextlib
import contextvars
import threading
from collections.abc import Mapping
from typing import Any

from torch import nn
from torch._utils import ExceptionWrapper

from crosswire import _compiling, _native
from crosswire._replicas import Replicas


class Runner:
    def __init__(self, devices: list[int], compile_options: Mapping[str, Any] | None) -> None:
        self.devices = devices
        self.replicas = Replicas(devices)
        self._workers = _native.Workers(devices)
        self._callers = [_compiling.make_caller(i, compile_options) for i in range(len(devices))]
        self._always_compiles = self._compiles = compile_options is not None
        self._signatures = _compiling.Signatures()
        self._turn = threading.Lock()

    def run(self, module: nn.Module, inputs: list[Any], frozen: bool) -> list[Any]:
        """`inputs` has the args and kwargs of each replica that gets any."""
        with self._turn:
            if self.replicas.update(module, frozen):
                self._signatures.clear()
                self._compiles = self._always_compiles or _compiling.holds_compiled_code(module)
            if not self._compiles:
                return self._apply(inputs, in_turn=False)
            _compiling.let_backward_graphs_overlap()
            signature = self._signatures.of(inputs)
            outputs = self._apply(inputs, in_turn=signature not in self._signatures)
            self._signatures.add(signature)
            return outputs

    def _apply(self, inputs: list[Any], in_turn: bool) -> list[Any]:
        outputs: list[Any] = [None] * len(inputs)
        errors: dict[int, Any] = {}

        def task(i: int) -> None:
            if in_turn and errors:
                return
            try:
                outputs[i] = contexts[i].run(self._callers[i], self.replicas.roots[i], *inputs[i])
            except BaseException:
                errors[i] = ExceptionWrapper(where=f"in replica {i} on device {self.devices[i]}")

        with _compiling.compiling_backward_now() if in_turn else contextlib.nullcontext():
            # Recent releases keep the compiler's settings in context variables.
            contexts = [contextvars.copy_context() for _ in inputs]
            self._workers.run(len(inputs), task, in_turn)
        if errors:
            errors[min(errors)].reraise()
        return outputs

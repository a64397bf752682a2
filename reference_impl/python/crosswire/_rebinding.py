"""Points what an attribute holds at a replica, where it pointed at the original.

nn.DataParallel copies attributes as they are. A bound method, a closure or a compiled wrapper then
runs the original module on the replica's inputs.
"""

import functools
import types
import weakref
from typing import Any

from crosswire._trees import with_children


class Rebinder:
    def __init__(self, twins: dict[int, Any]) -> None:
        """`twins` has the replica's own module or tensor for the id of each of the original's."""
        self._twins = twins
        self._done: dict[int, tuple[Any, Any]] = {}
        self.copied_containers: list[Any] = []

    def __call__(self, value: Any) -> Any:
        """`value` itself, unless it leads to the original."""
        if id(value) in self._twins:
            return self._twins[id(value)]
        if id(value) not in self._done:
            self._done[id(value)] = value, value  # Ends a cycle, and keeps the id from reuse.
            self._done[id(value)] = value, self._rebind(value)
        return self._done[id(value)][1]

    def _rebind(self, value: Any) -> Any:
        if isinstance(value, dict | list | tuple):
            return self._container(value)
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, types.MethodType):
            parts = value.__func__, value.__self__
            return value if self(parts) is parts else types.MethodType(*self(parts))
        if isinstance(value, functools.partial):
            call = value.func, value.args, value.keywords
            if self(call) is not call:
                function, args, keywords = self(call)
                return functools.partial(function, *args, **keywords)
        if isinstance(value, weakref.ref) and id(value()) in self._twins:
            return weakref.ref(self(value()))
        return value

    def _container(self, value: Any) -> Any:
        items = value if isinstance(value, dict) else dict(enumerate(value))
        own = {key: self(item) for key, item in items.items()}
        if all(own[key] is item for key, item in items.items()):
            return value
        self.copied_containers.append(value)
        return with_children(value, own)

    def _function(self, function: types.FunctionType) -> types.FunctionType:
        cells = tuple(map(self._cell, function.__closure__ or ()))
        defaults = function.__defaults__, function.__kwdefaults__
        same_cells = all(a is b for a, b in zip(cells, function.__closure__ or (), strict=True))
        if same_cells and self(defaults) is defaults:
            return function
        own = types.FunctionType(function.__code__, function.__globals__, None, None, cells)
        own.__defaults__, own.__kwdefaults__ = self(defaults)
        self._done[id(function)] = function, own  # Dynamo's wrappers refer to themselves.
        vars(own).update(self(vars(function)))
        return own

    def _cell(self, cell: types.CellType) -> types.CellType:
        try:
            held = cell.cell_contents
        except ValueError:  # An empty cell.
            return cell
        # A closure's list or dict is often where a hook leaves results, so it stays shared.
        if isinstance(held, dict | list) or self(held) is held:
            return cell
        return types.CellType(self(held))

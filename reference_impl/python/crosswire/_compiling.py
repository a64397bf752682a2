"""Gives each replica its own torch.compile, and foresees the calls that will compile.

Tracing patches state that all threads share, so no replica may run while another compiles.
"""

import contextlib
import contextvars
import functools
import importlib
import types
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any
from unittest import mock

import torch
from torch import nn

from crosswire import _native
from crosswire._trees import leaves

_MAX_SIGNATURES = 4096
_LINKS_TO_BACK_END = (
    "callback",
    "_torchdynamo_orig_backend",
    "_torchdynamo_orig_callable",
    "_inner_convert",
    "compiler_fn",
)


def _call(replica: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return replica(*args, **kwargs)


def _asks_for_cuda_graphs(settings: Mapping[str, Any]) -> bool:
    by_default = importlib.import_module("torch._inductor.config").triton.cudagraphs
    return bool(settings.get("triton.cudagraphs", by_default))


def without_cuda_graphs(options: Mapping[str, Any]) -> dict[str, Any]:
    """Inductor keeps their state in the thread that imported it, and no replica runs there."""
    if options.get("backend", "inductor") != "inductor":
        return dict(options)
    inductor = importlib.import_module("torch._inductor")
    settings = dict(inductor.list_mode_options(options.get("mode") or "default"))
    settings.update(options.get("options") or {})
    if not _asks_for_cuda_graphs(settings):
        return dict(options)
    warnings.warn(
        "crosswire.DataParallel: compiling with no CUDA graphs, as Inductor's cannot run in a "
        "replica's thread",
        stacklevel=3,
    )
    return {**options, "mode": None, "options": {**settings, "triton.cudagraphs": False}}


def make_caller(position: int, options: Mapping[str, Any] | None) -> Callable[..., Any]:
    if options is None:
        return _call
    _save_what_overwritten_inputs_gave()
    # If a replica's thread is the first to import this, 2.3 may crash.
    importlib.import_module("torch._inductor.cudagraph_trees")
    # Dynamo keeps its graphs, and counts them against its limit, on the code object.
    code = _call.__code__.replace(co_name=f"replica_{position}")
    compiled: Callable[..., Any] = torch.compile(types.FunctionType(code, globals()), **options)
    return compiled


def _compiled_functions(root: nn.Module) -> Iterator[tuple[str, Any]]:
    for path, module in root.named_modules():
        for name in "forward", "_compiled_call_impl":
            if hasattr(function := getattr(module, name, None), "_torchdynamo_orig_callable"):
                yield path, function


def holds_compiled_code(root: nn.Module) -> bool:
    return any(_compiled_functions(root))


def _uses_cuda_graphs(function: Any) -> bool:
    # Dynamo's wrapper closes over its context, whose callback wraps the back end several times.
    pending = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    seen = set()
    while pending:
        if id(link := pending.pop()) in seen or isinstance(link, nn.Module):
            continue
        seen.add(id(link))
        if (name := getattr(link, "compiler_name", None)) == "cudagraphs":
            return True
        if name == "inductor" and isinstance(settings := getattr(link, "config", None), dict):
            return _asks_for_cuda_graphs(settings)
        pending += [getattr(link, field) for field in _LINKS_TO_BACK_END if hasattr(link, field)]
    return False


def refuse_cuda_graphs(root: nn.Module) -> None:
    for path, function in _compiled_functions(root):
        if _uses_cuda_graphs(function):
            raise ValueError(
                f"crosswire.DataParallel: expected no CUDA graphs, which cannot run in a replica's "
                f"thread, but {path or 'the module'} was compiled with them; compile it in another "
                f"mode, or leave the compiling to DataParallel"
            )


@contextlib.contextmanager
def compiling_backward_now() -> Iterator[None]:
    """Otherwise autograd's threads would all compile at once, in the first backward pass."""
    config = importlib.import_module("torch._functorch.config")
    if not hasattr(config, "force_non_lazy_backward_lowering"):
        yield
        return
    # Such a graph cannot know whether it will be retained, so it must not reuse the memory of what
    # it saved. The setting for that would have to stay off during the user's backward pass too.
    dispatch = importlib.import_module("torch._functorch.aot_autograd")
    stage = getattr(dispatch, "aot_stage2_compile", None) or dispatch.aot_dispatch_autograd
    with (
        config.patch(force_non_lazy_backward_lowering=True),
        mock.patch(f"{stage.__module__}.collect_bw_donated_buffer_idxs", lambda *_: []),
    ):
        yield


def _save_what_overwritten_inputs_gave() -> None:
    """2.13 may save a buffer that the graph then overwrites, and recompute from its new value."""
    partitioners = importlib.import_module("torch._functorch.partitioners")
    original = getattr(partitioners, "force_save_bw_mutation_src", None)
    if original is None or original.__module__ == __name__:
        return

    def mark(joint: torch.fx.GraphModule) -> None:
        original(joint)
        for write in joint.graph.find_nodes(
            op="call_function", target=torch.ops.aten.copy_.default
        ):
            for reader in write.args[0].users.keys() - {write}:
                reader.meta["recompute"] = partitioners.CheckpointPolicy.MUST_SAVE

    vars(partitioners)["force_save_bw_mutation_src"] = mark


@functools.cache
def let_backward_graphs_overlap() -> None:
    """Works round pytorch#185372, by the copy that later releases make.

    Each compiled backward graph enters the one Context that backward() stashed. So where two
    devices' threads run theirs at once, the second fails.
    """
    fetch = getattr(torch._C, "_get_obj_in_tls", None)
    if fetch is None:
        return

    def fetch_a_copy(key: str) -> Any:
        value = fetch(key)
        return value.copy() if isinstance(value, contextvars.Context) else value

    torch._C._get_obj_in_tls = fetch_a_copy


def _traits(leaf: Any) -> Hashable:
    if torch.is_tensor(leaf):
        return leaf.shape, leaf.stride(), leaf.dtype, leaf.requires_grad, leaf.is_inference()
    return type(leaf), leaf if isinstance(leaf, str | int | float) else id(leaf)


class Signatures:
    """The kinds of call that have completed since the module last changed."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()

    @staticmethod
    def of(inputs: list[Any]) -> Hashable:
        return (
            _native.current_modes(),
            torch.get_default_dtype(),
            torch.are_deterministic_algorithms_enabled(),
            torch.get_num_threads(),
            tuple(inputs[0][1]),
            tuple(map(_traits, leaves(inputs))),
        )

    def __contains__(self, signature: Hashable) -> bool:
        return signature in self._seen

    def add(self, signature: Hashable) -> None:
        if len(self._seen) >= _MAX_SIGNATURES:
            self.clear()
        self._seen.add(signature)

    def clear(self) -> None:
        self._seen.clear()

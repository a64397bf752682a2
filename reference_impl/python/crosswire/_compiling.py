"""Gives each replica its own torch.compile, and foresees the calls that will compile.

Tracing patches state that all threads share, so no replica may run while another compiles.
"""

import contextlib
import contextvars
import functools
import importlib
import types
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

import torch
from torch import nn

from crosswire import _native
from crosswire._capturing import Capturing
from crosswire._trees import leaves

_MAX_SIGNATURES = 4096
_is_retainable = contextvars.ContextVar("is_retainable", default=False)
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


def with_own_cuda_graphs(options: Mapping[str, Any], capture: bool) -> dict[str, Any]:
    """Inductor keeps the state of its own in the thread that imported it, where no replica runs."""
    backend = options.get("backend", "inductor")
    if backend != "inductor":
        return {**options, "backend": Capturing(backend, {})} if capture else dict(options)
    inductor = importlib.import_module("torch._inductor")
    settings = dict(inductor.list_mode_options(options.get("mode") or "default"))
    settings.update(options.get("options") or {})
    if not capture and not _asks_for_cuda_graphs(settings):
        return dict(options)
    keywords = {"config_patches": {**settings, "triton.cudagraphs": False}}
    return {**options, "mode": None, "options": None, "backend": Capturing(backend, keywords)}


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


def compiling_backward_now() -> contextlib.AbstractContextManager[Any]:
    """Otherwise autograd's threads would all compile at once, in the first backward pass."""
    config = importlib.import_module("torch._functorch.config")
    if not hasattr(config, "force_non_lazy_backward_lowering"):
        _make_backward_compiles_take_turns()
        return contextlib.nullcontext()
    patch: contextlib.AbstractContextManager[Any] = config.patch(
        force_non_lazy_backward_lowering=True
    )
    return patch


@functools.cache
def _make_backward_compiles_take_turns() -> None:
    """Each enters one record of metrics that the whole process shares, and a second fails there."""
    record = getattr(importlib.import_module("torch._dynamo.utils"), "MetricsContext", None)
    if record is None:
        return
    lock = importlib.import_module("torch._dynamo.convert_frame").compile_lock
    enter, leave = record.__enter__, record.__exit__

    def enter_in_turn(self: Any) -> Any:
        lock.acquire()
        return enter(self)

    def leave_in_turn(self: Any, *error: Any) -> None:
        try:
            leave(self, *error)
        finally:
            lock.release()

    record.__enter__, record.__exit__ = enter_in_turn, leave_in_turn


@contextlib.contextmanager
def retainable() -> Iterator[None]:
    """A graph that is compiled here does not reuse the memory of what it saved, as any later
    backward pass may retain it. PyTorch's setting would have to stay off during that pass too."""
    _donate_only_elsewhere()
    token = _is_retainable.set(True)
    try:
        yield
    finally:
        _is_retainable.reset(token)


@functools.cache
def _donate_only_elsewhere() -> None:
    dispatch = importlib.import_module("torch._functorch.aot_autograd")
    stage = getattr(dispatch, "aot_stage2_compile", None) or dispatch.aot_dispatch_autograd
    names = stage.__globals__
    if not (collect := names.get("collect_bw_donated_buffer_idxs")):
        return
    names[collect.__name__] = lambda *args: [] if _is_retainable.get() else collect(*args)

    # The caches' keys do not say what a graph reuses, so one that does would be hit in its place.
    details = importlib.import_module("torch._inductor.codecache").FxGraphHashDetails
    describe = details.__init__

    def describe_with_reuse(key: Any, *args: Any, **kwargs: Any) -> None:
        describe(key, *args, **kwargs)
        metadata = getattr(torch._guards.TracingContext.try_get(), "fw_metadata", None)
        if _is_retainable.get() or getattr(metadata, "bw_donated_idxs", None) == []:
            key.keeps_what_it_saved = True

    details.__init__ = describe_with_reuse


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

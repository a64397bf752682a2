"""Reports compiled graphs whose outputs are not where eager mode would put them."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from crosswire_probes import events, placement
from crosswire_site import compat
from crosswire_site.patching import wrap


def _watch(
    compiled: Callable[..., Any], origins: dict[int, placement.Origin], facts: dict[str, Any]
) -> Callable[..., Any]:
    graph = object()

    def compare(inputs: Any, outputs: Any, current: str) -> None:
        for position, origin in origins.items():
            output = outputs[position]
            if not isinstance(output, torch.Tensor):
                continue
            follows_current = origin.input is None
            expected = current if follows_current else str(inputs[origin.input].device)
            actual = str(output.device)
            if actual != expected and events.is_new(graph, origin, expected, actual):
                events.emit(
                    "output-misplaced",
                    **facts,
                    follows="current" if follows_current else "input",
                    origin=origin.name,
                    origin_location=origin.location,
                    traced_device=origin.traced_device or facts["traced_current"],
                    expected=expected,
                    actual=actual,
                )

    @functools.wraps(compiled, updated=())
    def run(*inputs: Any, **options: Any) -> Any:
        current = events.current_device()
        outputs = compiled(*inputs, **options)
        with events.observing("graphs"):
            compare(inputs, outputs, current)
        return outputs

    return run


def _compile(original: Any, output_graph: Any, module: Any, *args: Any, **kwargs: Any) -> Any:
    origins, gpus = {}, []
    # Before the back end, which rewrites the graph.
    with events.observing("graphs"):
        code = output_graph.root_tx.f_code
        facts = {
            "compile": events.current_compile(),
            "function": code.co_name,
            "location": f"{code.co_filename}:{code.co_firstlineno}",
            "traced_current": events.current_device(),
        }
        gpus = placement.gpus_in(module.graph)
        if not output_graph.export:
            origins = placement.output_origins(module.graph)
    compiled = original(output_graph, module, *args, **kwargs)
    events.emit("graph-compiled", devices=gpus)
    if events.is_new("switches"):
        with events.observing("switches"):
            events.emit("switches", values=compat.compiler_switches())
    return _watch(compiled, origins, facts) if origins else compiled


def attach(output_graph: Any) -> None:
    wrap(output_graph.OutputGraph, "call_user_compiler", _compile)

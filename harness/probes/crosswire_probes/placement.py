"""Reads from a Dynamo graph what decides the device of each output in eager mode.

Wherever that is not certain it claims nothing, since a claim can become a finding.
"""

import dataclasses
import re
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from crosswire_site import compat

_SWITCHES_DEVICE = re.compile(r"(exchange|set)_?device|set_?stream", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Origin:
    """An input's device if `input` is set, and otherwise the current device."""

    name: str
    location: str = ""
    input: int | None = None
    traced_device: str = ""


def is_bare_cuda(device: Any) -> bool:
    if isinstance(device, str):
        return device == "cuda"
    return isinstance(device, torch.device) and device.type == "cuda" and device.index is None


def _devices(node: Any) -> set[Any]:
    values = tree_leaves(node.meta.get("example_value"))
    return {value.device for value in values if isinstance(value, torch.Tensor)}


def _is_on_gpu(node: Any) -> bool:
    return any(device.type == "cuda" for device in _devices(node))


def _name(node: Any) -> str:
    return str(getattr(node.target, "__name__", node.target))


def _location(node: Any) -> str:
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return ":".join(frames[-1]) if frames else ""


def _is_plain_operator(node: Any) -> bool:
    """Custom operators, modules and subgraphs may put their results anywhere."""
    if node.op == "call_method":
        return True
    if node.op != "call_function":
        return False
    if isinstance(node.target, torch._ops.OperatorBase | torch._ops.OpOverloadPacket):
        return str(node.target).startswith("aten.")
    module = getattr(node.target, "__module__", None) or ""
    return module.partition(".")[0] in ("torch", "_operator") and not any(
        argument.op == "get_attr" for argument in node.all_input_nodes
    )


def _named_devices(node: Any) -> list[Any]:
    named = [value for value in node.args if isinstance(value, torch.device)]
    if node.kwargs.get("device") is not None:
        named.append(node.kwargs["device"])
    if node.op == "call_method" and node.target in ("to", "cuda", "type"):
        named += [value for value in node.args[1:2] if isinstance(value, str | int)]
        if node.target == "cuda" and not named:
            named.append("cuda")
    return named


def _origin(node: Any, known: dict[Any, Origin], device_switched: bool) -> Origin | None:
    if not _is_plain_operator(node) or len(_devices(node)) != 1:
        return None
    operands = [operand for operand in node.all_input_nodes if _is_on_gpu(operand)]
    if named := _named_devices(node):
        # x.new_zeros(device="cuda") and its like may follow x, so operands rule a claim out.
        moves = node.op == "call_method" and node.target in ("to", "cuda")
        certain = all(map(is_bare_cuda, named)) and not device_switched and (moves or not operands)
        return Origin(_name(node), _location(node)) if certain else None
    if not operands or any(operand not in known for operand in operands):
        return None
    same_kind = len({known[operand].input is None for operand in operands}) == 1
    same_device = all(_devices(operand) == _devices(node) for operand in operands)
    return known[operands[0]] if same_kind and same_device else None


def gpus_in(graph: Any) -> list[int]:
    devices = {device for node in graph.nodes for device in _devices(node)}
    return sorted(device.index or 0 for device in devices if device.type == "cuda")


def output_origins(graph: Any) -> dict[int, Origin]:
    """Maps an output's position to its origin."""
    known: dict[Any, Origin] = {}
    inputs = 0
    device_switched = False
    for node in graph.nodes:
        if node.op == "output":
            return {i: known[value] for i, value in enumerate(node.args[0]) if value in known}
        if node.op == "placeholder":
            if _is_on_gpu(node):
                source = compat.source_name(node.meta["grapharg"].source)
                known[node] = Origin(source, input=inputs, traced_device=str(*_devices(node)))
            inputs += 1
        elif _SWITCHES_DEVICE.search(_name(node)):
            device_switched = True
        elif _is_on_gpu(node) and (origin := _origin(node, known, device_switched)):
            known[node] = origin
    return {}

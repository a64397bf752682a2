"""A back end of torch.compile that puts another's graphs in CUDA graphs.

Dynamo still checks its guards and makes the module's side effects at each call. So a replay only
has to stand for a graph, and a graph is captured only if all of its work is on one device.
"""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import torch

from crosswire import _native

_PURE_MODULES = "torch", "_operator", "math", "builtins"
_IMPURE_MODULES = "torch.cuda", "torch._dynamo", "torch.distributed", "torch.autograd"


def _is_known(node: torch.fx.Node) -> bool:
    """Whether it does nothing on the host that a replay would miss."""
    if "as_strided" in str(node.target):  # It can reach beyond an input's copy.
        return False
    if node.op != "call_function":
        return node.op in ("placeholder", "call_method", "output")
    module = getattr(node.target, "__module__", None) or ""
    if module.startswith(("torch._ops", "torch.ops")):
        return module.endswith(".aten")
    return module.partition(".")[0] in _PURE_MODULES and not module.startswith(_IMPURE_MODULES)


def _obstacle(graph: torch.fx.Graph) -> str | None:
    devices = set()
    for node in graph.nodes:
        if not _is_known(node):
            return f"it calls {node.target}"
        values = torch.utils._pytree.tree_leaves(node.meta.get("example_value"))
        devices |= {value.device for value in values if torch.is_tensor(value)}
        if node.op == "placeholder" and not isinstance(values[0], torch.Tensor | torch.SymInt):
            return f"its input {node.name} is no tensor"
        if any(user.op == "output" for user in node.users) and not torch.is_tensor(values[0]):
            return f"its output {node.name} is no tensor"
    if len(devices) != 1 or devices.pop().type != "cuda":
        return "it works on the CPU or on another device"
    return None


@dataclasses.dataclass
class Capturing:
    backend: Any
    keywords: dict[str, Any]

    def __call__(self, module: torch.fx.GraphModule, examples: list[Any], **options: Any) -> Any:
        obstacle = _obstacle(module.graph)
        backend = torch._dynamo.lookup_backend(self.backend)
        compiled: Callable[..., Any] = backend(module, examples, **self.keywords, **options)
        if obstacle:
            if torch.is_grad_enabled():
                warnings.warn(
                    f"crosswire: a graph runs without CUDA graphs: {obstacle}", stacklevel=1
                )
            return compiled
        step = _native.CapturedStep()

        def call(*arguments: Any) -> Any:
            def on(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
                own = iter(tensors)
                return list(compiled(*(a if type(a) is int else next(own) for a in arguments)))

            numbers = [one for one in arguments if type(one) is int]
            return step.call(on, [one for one in arguments if type(one) is not int], numbers)

        return call

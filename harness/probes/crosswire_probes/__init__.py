"""The probes. They report what PyTorch does as events, and decide nothing."""

import functools
import importlib
import os
from typing import Any

from crosswire_probes import events, exceptions
from crosswire_site.patching import after_import, hide_from_dynamo

# The probe's name in reports, the module that it needs, and our function that attaches it.
_PROBES = (
    ("dispatcher", "torch", "dispatcher.attach"),
    ("dispatcher", "torch._subclasses.fake_tensor", "dispatcher.attach_to_tracing"),
    ("activity", "torch.cuda", "activity.attach"),
    ("launches", "torch", "launches.attach"),
    ("replicas", "torch.nn.parallel.replicate", "replicas.attach"),
    ("guards", "torch._dynamo.guards", "guards.attach"),
    ("graphs", "torch._dynamo.output_graph", "graphs.attach"),
    ("FakeTensorCache", "torch._subclasses.fake_tensor", "fake_tensor_cache.attach"),
    ("FXGraphCache", "torch._inductor.codecache", "graph_caches.attach_fx"),
    (
        "AOTAutogradCache",
        "torch._functorch._aot_autograd.autograd_cache",
        "graph_caches.attach_aot",
    ),
    ("MultiDeviceKernel", "gpytorch.kernels.multi_device_kernel", "scatter_cache.attach"),
)


def _attach(probe: str, entry_point: str, module: Any) -> None:
    with events.observing(probe):
        name, function = entry_point.split(".")
        getattr(importlib.import_module(f"{__name__}.{name}"), function)(module)


def _schedule(probe: str, target: str, entry_point: str) -> None:
    def check_that_it_exists(torch: Any) -> None:
        # On disk, since importing it to find out would change what the script does.
        path = os.path.join(os.path.dirname(torch.__file__), *target.split(".")[1:])
        if not (os.path.isdir(path) or os.path.exists(path + ".py")):
            events.report_unattached(probe, f"this release has no {target}")

    after_import(target, functools.partial(_attach, probe, entry_point))
    if target.startswith("torch."):
        after_import("torch", check_that_it_exists)


@functools.cache
def install() -> None:
    hide_from_dynamo(__name__)
    exceptions.attach()
    for probe in _PROBES:
        _schedule(*probe)
    if os.environ.get("CROSSWIRE_PROVIDER") == "emulated":
        for target in "torch._inductor.codecache", "torch._inductor.async_compile":
            after_import(target, functools.partial(_attach, "launches", "kernels.attach"))

"""Replicas that last from step to step, and follow every change to the original."""

import itertools
import operator
import weakref
from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch import nn

from crosswire import _native
from crosswire._rebinding import Rebinder

_TABLES = "_parameters", "_buffers", "_modules"


class _Snapshot:
    """Tells whether modules' attributes, tensors, children and hooks are still the same objects."""

    def __init__(self, modules: Iterable[nn.Module], containers: Iterable[Any] = ()) -> None:
        self._modules = list(modules)
        self._types = list(map(type, self._modules))  # A parametrization changes it.
        watched = list(containers)
        for attributes in map(vars, self._modules):
            watched.append(attributes)
            watched += [
                value
                for name, value in attributes.items()
                if isinstance(value, dict) and (name in _TABLES or "_hooks" in name)
            ]
        self._views: list[Collection[Any]] = [
            one.values() if isinstance(one, dict) else one for one in watched
        ]
        self._lengths = list(map(len, self._views))
        self._filled = [view for view in self._views if view]
        self._values = list(itertools.chain.from_iterable(self._filled))

    def holds(self) -> bool:
        return (
            list(map(type, self._modules)) == self._types
            and list(map(len, self._views)) == self._lengths
            and all(map(operator.is_, itertools.chain.from_iterable(self._filled), self._values))
        )


def _is_plain(tensor: torch.Tensor) -> bool:
    return type(tensor) in (torch.Tensor, nn.Parameter) and tensor.layout == torch.strided


def _placeholder(original: torch.Tensor, device: torch.device) -> torch.Tensor:
    """For the mirror to fill."""
    data = torch.empty(0, device=device) if _is_plain(original) else original.detach().to(device)
    # Before 2.5 Dynamo registers a parameter again, which is refused for one with a history.
    stays_parameter = isinstance(original, nn.Parameter) and torch.__version__ >= "2.5"
    return nn.Parameter(data, False) if stays_parameter else data


def _check_replicable(modules: dict[str, nn.Module], tensors: dict[str, torch.Tensor]) -> None:
    for name, module in modules.items():
        if isinstance(module, torch.jit.ScriptModule):
            raise TypeError(
                f"crosswire.DataParallel: expected Python modules, but {name or 'the module'} is "
                f"TorchScript; pass the module that it was made from"
            )
    for name, tensor in tensors.items():
        if nn.parameter.is_lazy(tensor):
            raise ValueError(
                f"crosswire.DataParallel: expected initialised tensors, but {name} is lazy; "
                f"call the module once first"
            )


class _Claim:
    """Lives as long as a call's graph, and is open until a backward pass has freed that."""

    is_open = True

    def close(self, gradients: Any) -> None:
        keeps_graph = getattr(torch._C._autograd, "_get_current_graph_task_keep_graph", None)
        self.is_open = keeps_graph is None or keeps_graph()


class Replicas:
    """The first shares the original's tensors. As in nn.DataParallel, an attribute that a replica
    assigns reaches neither the original nor the next step."""

    def __init__(self, devices: list[int], bucket_bytes: int) -> None:
        self.roots: list[nn.Module] = []
        self._devices, self._bucket_bytes = devices, bucket_bytes
        self._original: nn.Module | None = None
        self._modules: list[nn.Module] = []
        self._tensors: list[torch.Tensor] = []
        self._twins: list[dict[int, Any]] = [{} for _ in devices]
        self.mirror: _native.Mirror | None = None
        self._of_original = self._of_replicas = _Snapshot([])
        self._storages: list[torch.UntypedStorage] = []
        self._claim: weakref.ref[_Claim] | None = None

    def claim_for(self, outputs: Iterable[Any]) -> None:
        """A checkpoint saves none of a replica's tensors, but calls the replica again."""
        claim = _Claim()
        for output in outputs:
            if torch.is_tensor(output) and output.grad_fn:
                output.grad_fn.register_prehook(claim.close)
        self._claim = weakref.ref(claim)

    def are_in_use(self) -> bool:
        """Whether a backward pass that is still to come needs them as they are."""
        claim = self._claim and self._claim()
        return bool((claim and claim.is_open) or (self.mirror and self.mirror.is_in_use()))

    def update(self, original: nn.Module, frozen: bool) -> bool:
        """Returns whether more has changed than the tensors' values."""
        changed = original is not self._original or not self._of_original.holds()
        if changed or not self._of_replicas.holds():
            self._original = None
            if changed:
                self._make_twins(original)
            self._copy_attributes()
            self._original = original
        assert self.mirror
        is_laid_out_anew = self.mirror.refresh(frozen)
        if is_laid_out_anew:
            # Tracing gives a storage a Python object, which would then count as a user for good.
            copies = (twins[id(one)] for twins in self._twins[1:] for one in self._tensors)
            self._storages = [copy.untyped_storage() for copy in copies if _is_plain(copy)]
            self.mirror.mark_idle()
        return is_laid_out_anew or changed

    def expire(self) -> None:
        if self.mirror:
            self.mirror.expire()

    def _make_twins(self, original: nn.Module) -> None:
        """Keeps those that exist, so that what was compiled for them stays valid."""
        modules = dict(original.named_modules())
        tensors = {**dict(original.named_parameters()), **dict(original.named_buffers())}
        _check_replicable(modules, tensors)
        all_twins = []
        with torch.inference_mode(False):
            for position, old in enumerate(self._twins):
                device = _native.device_at(self._devices[position])
                twins = {}
                for module in modules.values():
                    # Not the class's own __new__: a GraphModule's makes a class with no forward.
                    twins[id(module)] = old.get(id(module), object.__new__(type(module)))
                for tensor in tensors.values():
                    kept = old.get(id(tensor)) if position else tensor
                    twins[id(tensor)] = _placeholder(tensor, device) if kept is None else kept
                all_twins.append(twins)

        listed = list(tensors.values())
        if not self.mirror or list(map(id, listed)) != list(map(id, self._tensors)):
            copies = [[twins[id(tensor)] for tensor in listed] for twins in all_twins[1:]]
            self.mirror = _native.Mirror(
                self._devices, list(tensors), listed, copies, self._bucket_bytes
            )
        # Holding the originals keeps their ids from being reused.
        self._modules, self._tensors, self._twins = list(modules.values()), listed, all_twins
        self.roots = [twins[id(original)] for twins in all_twins]

    def _copy_attributes(self) -> None:
        containers = []
        for twins in self._twins:
            rebind = Rebinder(twins)
            for module in self._modules:
                object.__setattr__(twins[id(module)], "__class__", type(module))
                own = vars(twins[id(module)])
                own.clear()
                own.update({name: rebind(value) for name, value in vars(module).items()})
                own.update({name: own[name].copy() for name in _TABLES}, _is_replica=True)
            containers += rebind.copied_containers
        self._of_original = _Snapshot(self._modules, containers)
        self._of_replicas = _Snapshot(t[id(m)] for t in self._twins for m in self._modules)

"""PyTorch's side of each benchmark. A timer gives seconds per call."""

import time
from collections.abc import Callable
from functools import partial

import torch
from torch import nn

Timer = Callable[[int], float]


def _timer(action: Callable[[], object]) -> Timer:
    def seconds_per_call(calls: int) -> float:
        started = time.perf_counter()
        for _ in range(calls):
            action()
        torch.cuda.current_stream(0).synchronize()
        return (time.perf_counter() - started) / calls

    return seconds_per_call


def dynamo_guards(tensors: int) -> Timer:
    def third(x: torch.Tensor) -> torch.Tensor:
        return x / 3

    def joined(x: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat(x)

    # One tensor comes bare, as a list and a global would add guards of their own.
    parts = [torch.ones(4, device="cuda:0") for _ in range(tensors)]
    function, x = (joined, parts) if tensors > 1 else (third, parts[0])
    torch._dynamo.reset()
    torch.compile(function, backend="eager")(x)
    (entry,) = torch._dynamo.eval_frame._debug_get_cache_entry_list(function.__code__)
    frame = {"x": x}
    assert entry.guard_manager.root.check(frame)
    # Dynamo checks from C++, so the cost of getting there from Python is not counted against it.
    full = _timer(partial(entry.guard_manager.root.check, frame))
    empty = _timer(partial(torch._C._dynamo.guards.RootGuardManager().check, frame))
    return lambda calls: full(calls) - empty(calls)


def compiled_call(size: int) -> Timer:
    def ten_operators(x: torch.Tensor) -> torch.Tensor:
        """As in compile.cc."""
        return (((x * 2 + 1).relu() - 3).sigmoid() * x + x).tanh().exp() / 3

    call = partial(torch.compile(ten_operators), torch.ones(size, device="cuda:0"))
    call()
    return _timer(call)


class Stack(nn.Module):  # type: ignore[misc]
    """As in overhead.cc."""

    def __init__(self, layers: int, width: int, used: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(layers))
        self.used = list(range(used))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for layer, _ in zip(self.layers, self.used, strict=False):
            x = layer(x)
        return x


def data_parallel_step(layers: int, width: int, used: int, training: bool) -> Timer:
    parallel = nn.DataParallel(Stack(layers, width, used).to("cuda:0"), [0, 1])
    x = torch.ones(4, width, device="cuda:0")
    parameters = list(parallel.parameters())

    def step() -> None:
        with torch.set_grad_enabled(training):
            output = parallel(x)
            if training:
                torch.autograd.grad(output.sum(), parameters)

    step()
    return _timer(step)


def model_and_batch(name: str) -> tuple[nn.Module, torch.Tensor]:
    """As in models.h."""
    if name == "ResNet-50":
        import torchvision

        return torchvision.models.resnet50(), torch.randn(8, 3, 224, 224)
    layer = nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    return nn.TransformerEncoder(layer, 6), torch.randn(16, 64, 256)


def step_of(wrapper: nn.Module, batch: torch.Tensor, training: bool = True) -> Callable[[], None]:
    """As in steps.cc."""
    parameters = list(wrapper.parameters())

    def step() -> None:
        with torch.set_grad_enabled(training):
            if not training:
                wrapper(batch)
                return
            for parameter in parameters:
                parameter.grad = None
            wrapper(batch).square().mean().backward()

    return step


def model_step(name: str, training: bool) -> tuple[Callable[[], None], int, tuple[int, ...]]:
    """The step, the number of the model's weights, and the batch's shape."""
    model, batch = model_and_batch(name)
    parallel = nn.DataParallel(model.to("cuda:0").train(training), [0, 1])
    weights = sum(parameter.numel() for parameter in model.parameters())
    return step_of(parallel, batch.to("cuda:0"), training), weights, tuple(batch.shape)

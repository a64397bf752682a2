"""Run under `crosswire exec`. What the provider and the probes cost.

Each setting is a process of its own, and they take turns.
"""

import concurrent.futures
import functools
import importlib
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from unittest import mock

import table
import torch
import torchvision

Step = Callable[[], object]

ROUNDS = 101  # Fewer cannot tell 1.05x from 1.1x on a shared machine.


def tiny_add(device: str) -> Step:
    x = torch.ones(4, device=device)
    return lambda: x + x


def resnet_18(device: str) -> Step:
    model = torchvision.models.resnet18().to(device)
    images = torch.randn(8, 3, 112, 112, device=device)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-6)

    def step() -> None:
        optimiser.zero_grad()
        model(images).square().mean().backward()
        optimiser.step()

    return step


def with_race_detector(make: Callable[..., Step], *arguments: object) -> Step:
    importlib.import_module("crosswire_probes.streams").attach(torch)
    return make(*arguments)


def as_in_a_suite(make: Callable[..., Step], *arguments: object) -> Step:
    importlib.import_module("crosswire_probes").lighten_probes()
    return make(*arguments)


@functools.cache
def warmed(make: Callable[..., Step], *arguments: object) -> Step:
    step = make(*arguments)
    step()
    step()
    return step


def seconds_per_call(calls: int, make: Callable[..., Step], *arguments: object) -> float:
    step = warmed(make, *arguments)
    started = time.perf_counter()
    for _ in range(calls):
        step()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return (time.perf_counter() - started) / calls


def setting(**variables: str) -> Callable[..., table.Measure]:
    process = concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with mock.patch.dict(os.environ, variables):
        process.submit(int).result()
    return lambda *work: lambda: process.submit(seconds_per_call, *work).result()


def main(events: str) -> None:
    table.stay_on_one_core()
    plain, unwatched, detecting = setting(CROSSWIRE_PROVIDER=""), setting(), setting()
    watched, at_door = (setting(CROSSWIRE_EVENTS=events, CROSSWIRE_PROBES="1") for _ in range(2))
    provider = os.environ["CROSSWIRE_PROVIDER"]
    table.heading()
    for name, calls, make in (
        ("A tiny add", 20_000, tiny_add),
        ("A ResNet-18 training step", 1, resnet_18),
    ):
        on_device = unwatched(calls, make, "cuda:1")
        table.compare(
            f"{name}, {provider}", "CPU tensors", on_device, plain(calls, make, "cpu"), ROUNDS
        )
        detected = detecting(calls, with_race_detector, make, "cuda:1")
        table.compare(f"{name}, race detector alone", "Probes off", detected, on_device, ROUNDS)
        table.compare(
            f"{name}, probes on", "Probes off", watched(calls, make, "cuda:1"), on_device, ROUNDS
        )
        in_suite = at_door(calls, as_in_a_suite, make, "cuda:1")
        table.compare(f"{name}, probes at the door", "Probes off", in_suite, on_device, ROUNDS)


if __name__ == "__main__":
    with tempfile.NamedTemporaryFile() as log:
        main(log.name)

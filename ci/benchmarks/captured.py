"""Run under `crosswire exec`, on a GPU. A captured training step beside nn.DataParallel and DDP.

Each wrapper has processes of its own, so that its memory can be told apart.
"""

import concurrent.futures
import functools
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable

import crosswire
import peers
import table
import torch
import torch.distributed as dist

STEPS = 10


@functools.cache
def prepared(name: str, wrapper: str, rank: int, store: str) -> Callable[[], None]:
    model, batch = peers.model_and_batch(name)
    torch.cuda.set_device(rank)
    model, batch = model.cuda(), batch.cuda()
    if wrapper == "DDP":
        dist.init_process_group("nccl", f"file://{store}", world_size=2, rank=rank)
        model, batch = torch.nn.parallel.DistributedDataParallel(model), batch.chunk(2)[rank]
    elif wrapper == "nn":
        model = torch.nn.DataParallel(model, [0, 1])
    else:
        model = crosswire.DataParallel(model, [0, 1], compile={"backend": wrapper}, capture=True)
    return peers.step_of(model, batch)


def measure(name: str, wrapper: str, rank: int, store: str) -> tuple[float, int]:
    """The host's time from idle devices until the step returns, and the memory that is held."""
    step = prepared(name, wrapper, rank, store)
    devices = [rank] if wrapper == "DDP" else [0, 1]
    times = []
    for _ in range(STEPS):
        started = time.perf_counter()
        step()
        times.append(time.perf_counter() - started)
        for device in devices:
            torch.cuda.synchronize(device)
    return statistics.median(times), sum(map(torch.cuda.max_memory_reserved, devices))


def leave() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


class Side:
    def __init__(self, name: str, wrapper: str, store: str) -> None:
        spawn = multiprocessing.get_context("spawn")
        count = 2 if wrapper == "DDP" else 1
        self.processes = [concurrent.futures.ProcessPoolExecutor(1, spawn) for _ in range(count)]
        self._measure = functools.partial(measure, name, wrapper, store=store)
        self.warming = self._start()
        self.bytes = 0

    def _start(self) -> list[concurrent.futures.Future[tuple[float, int]]]:
        return [one.submit(self._measure, rank) for rank, one in enumerate(self.processes)]

    def seconds(self) -> float:
        times, sizes = zip(*(one.result() for one in self._start()), strict=True)
        self.bytes = sum(sizes)
        return float(max(times))


def main(folder: str) -> None:
    if os.environ["CROSSWIRE_PROVIDER"] == "emulated":
        print("captured: skipped. It needs real CUDA: emulated kernels are host time.")
        return
    names = "ResNet-50", "A small transformer"
    sides = {
        (name, wrapper): Side(name, wrapper, f"{folder}/{number}")
        for number, name in enumerate(names)
        for wrapper in ("eager", "inductor", "nn", "DDP")
    }
    concurrent.futures.wait([one for side in sides.values() for one in side.warming])
    table.heading()
    for name in names:
        for backend in "eager", "inductor":
            ours = sides[name, backend]
            for key, peer in ("nn", "`nn.DataParallel`"), ("DDP", "DDP on two ranks"):
                what, theirs = f"{name}, captured, {backend} back end", sides[name, key]
                table.compare(f"{what}, host time", peer, ours.seconds, theirs.seconds, 3)
                table.row(f"{what}, memory", peer, [(ours.bytes, theirs.bytes)], table.megabytes)
    # The ranks must leave together, and the pools would end one by one.
    concurrent.futures.wait(
        [one.submit(leave) for side in sides.values() for one in side.processes]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)

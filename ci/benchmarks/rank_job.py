"""Usage, under torchrun: rank_job.py BACKEND resnet|small|collectives. Rank 0 prints figures."""

import os
import pathlib
import statistics
import sys
import time

import torch
from torch import distributed as dist

backend, work = sys.argv[1:]
device = torch.device("cpu")
if backend == "nccl":
    torch.cuda.set_device(device := torch.device("cuda", int(os.environ["LOCAL_RANK"])))
dist.init_process_group(backend)


def own_memory() -> int:
    """Its share of the pages that processes have in common counts too."""
    return (
        int(pathlib.Path("/proc/self/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024
    )


def seconds_per_step(model: torch.nn.Module, batch: torch.Tensor) -> float:
    parallel = torch.nn.parallel.DistributedDataParallel(model.to(device))
    optimiser = torch.optim.SGD(parallel.parameters(), lr=1e-6)
    times = []
    for _ in range(12):
        started = time.perf_counter()
        optimiser.zero_grad()
        parallel(batch.to(device)).square().mean().backward()
        optimiser.step()
        times.append(time.perf_counter() - started)
    return statistics.median(times[2:])


figures: list[float] = []
if work == "resnet":
    import torchvision

    figures.append(seconds_per_step(torchvision.models.resnet18(), torch.randn(8, 3, 112, 112)))
elif work == "small":
    figures.append(seconds_per_step(torch.nn.Linear(64, 64), torch.randn(8, 64)))
    dist.all_reduce(total := torch.tensor(own_memory(), device=device))
    figures.append(total.item())
else:
    value = torch.zeros(4, device=device)
    for count in 10_000, 90_000:
        for _ in range(count):
            dist.all_reduce(value)
        figures.append(own_memory())
if dist.get_rank() == 0:
    print("figures:", *figures, flush=True)
dist.destroy_process_group()

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "torch.nn.parallel reads an int, a string and a torch.device alike"
# links = [
#   "https://github.com/pytorch/pytorch/issues/9984",
#   "https://github.com/pytorch/pytorch/pull/10189",
# ]
#
# [[tool.crosswire.faults]]
# name = "device-not-converted"
# signature = { message = "refused the devices" }
# ///
import itertools

import torch
import torch.distributed as dist
from torch import nn
from torch.nn import parallel


def spellings(index):
    named = [index, f"cuda:{index}", torch.device("cuda", index)]
    # No index means the current device.
    return named + ["cuda", torch.device("cuda")] * (index == torch.cuda.current_device())


def expect_on(index, tensor, what):
    assert tensor.device == torch.device("cuda", index), (
        f"{what}: expected cuda:{index}, got {tensor.device}"
    )


def check(order, device_ids, output, output_device):
    layer, x = nn.Linear(3, 2).to(order[0]), torch.randn(4, 3, device=order[0])
    chunks = parallel.scatter(x, device_ids)
    replicas = parallel.replicate(layer, device_ids)
    parts = parallel.parallel_apply(replicas, chunks, devices=device_ids)
    for index, chunk, replica, part in zip(order, chunks, replicas, parts, strict=True):
        expect_on(index, chunk, "scatter")
        expect_on(index, replica.weight, "replicate")
        expect_on(index, part, "parallel_apply")
    probes = [lambda _: torch.empty(1, device="cuda")] * 2
    made = parallel.parallel_apply(probes, [(None,)] * 2, devices=device_ids)
    for index, tensor in zip(order, made, strict=True):
        expect_on(index, tensor, "parallel_apply's current device")

    for what, result in {
        "gather": parallel.gather(parts, output_device),
        "data_parallel": parallel.data_parallel(layer, x, device_ids, output_device),
        "DataParallel": nn.DataParallel(layer, device_ids, output_device)(x),
    }.items():
        expect_on(output, result, what)
        torch.testing.assert_close(result.cpu(), layer(x).cpu())

    # It never moves its output, so only what it resolves can be checked.
    ddp = parallel.DistributedDataParallel(layer, device_ids[:1], output_device)
    resolved = ddp.device_ids, ddp.output_device
    assert resolved == ([order[0]], output), f"DistributedDataParallel resolved {resolved}"


dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
for current, order, output in itertools.product([0, 1], [(0, 1), (1, 0)], [0, 1]):
    torch.cuda.set_device(current)
    for *device_ids, output_device in itertools.product(*map(spellings, (*order, output))):
        try:
            check(order, device_ids, output, output_device)
        except TypeError as error:
            raise AssertionError(
                f"refused the devices {device_ids} -> {output_device!r}"
            ) from error
dist.destroy_process_group()

"""Usage: torchrun --nproc-per-node N parallel_training.py [WAY...]

Each of PyTorch's ways to train over NCCL gives the gradients or the weights that one process does.
"""

import copy
import os
import sys
import tempfile

import torch
from torch import distributed as dist
from torch import nn
from torch.distributed import checkpoint, fsdp, pipelining
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.checkpoint.state_dict import get_model_state_dict
from torch.distributed.optim import ZeroRedundancyOptimizer
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
rank, size = dist.get_rank(), dist.get_world_size()
ROUGH = {"rtol": 0.05, "atol": 0.01}
PLAN = {"0": ColwiseParallel(), "2": RowwiseParallel()}
WAYS = {}


def way(function):
    WAYS[function.__name__] = function


def start(middle=None):
    """A model, its twin for one process, and a batch of four rows for each rank."""
    torch.manual_seed(0)
    whole = nn.Sequential(nn.Linear(8, 16), middle or nn.Tanh(), nn.Linear(16, 8))
    return copy.deepcopy(whole).cuda(), whole, torch.randn(4 * size, 8)


def step(model, batch):
    model(batch).float().square().mean().backward()


def share_of(batch):
    return batch.chunk(size)[rank].cuda()


def assert_alike(ours, theirs, **tolerance):
    for one, other in zip(ours, theirs, strict=True):
        assert one.device.index == torch.cuda.current_device()
        full = one.full_tensor() if isinstance(one, DTensor) else one
        torch.testing.assert_close(full.cpu(), other, **tolerance)


def assert_same_gradients(model, whole, batch, **tolerance):
    step(whole, batch)
    assert_alike(*([one.grad for one in net.parameters()] for net in (model, whole)), **tolerance)


@way
def ddp_with_synchronised_norm():
    model, whole, batch = start(nn.BatchNorm1d(16))
    model = DistributedDataParallel(nn.SyncBatchNorm.convert_sync_batchnorm(model))
    step(model, share_of(batch))
    assert_same_gradients(model, whole, batch)
    assert_alike(model.buffers(), whole.buffers())


@way
def ddp_with_hooks():
    low_rank = powerSGD_hook.PowerSGDState(None, 8, start_powerSGD_iter=2, min_compression_rate=0)
    for state, hook in (
        (None, default_hooks.fp16_compress_hook),
        (None, default_hooks.bf16_compress_hook),
        (low_rank, powerSGD_hook.powerSGD_hook),
    ):
        model, whole, batch = start()
        model = DistributedDataParallel(model)
        model.register_comm_hook(state, hook)
        for _ in range(3):
            model.zero_grad()
            step(model, share_of(batch))
        assert_same_gradients(model, whole, batch, **ROUGH)


@way
def ddp_with_join():
    model, whole, batch = start()
    model = DistributedDataParallel(model)
    with model.join():
        for _ in range(2 if rank == 0 else 1):
            model.zero_grad()
            step(model, share_of(batch))
    if rank == 0:  # The others joined its second step with zeros.
        step(whole, batch.chunk(size)[0])
        expected = [one.grad / size for one in whole.parameters()]
        assert_alike([one.grad for one in model.parameters()], expected)


@way
def ddp_compiled():
    model, whole, batch = start()
    model = torch.compile(DistributedDataParallel(model))
    step(model, share_of(batch))
    assert_same_gradients(model, whole, batch)


@way
def compiled_collectives():
    from torch.distributed import _functional_collectives as functional

    @torch.compile(fullgraph=True)
    def mix(x):
        total = functional.all_reduce(x * 2, "avg", dist.group.WORLD)
        return functional.all_gather_tensor(total + x, 0, dist.group.WORLD).cos()

    expected = (torch.arange(size) + size - 1.0).cos()
    assert_alike([mix(torch.tensor([float(rank)], device="cuda"))], [expected])


@way
def zero_redundancy():
    model, whole, batch = start()
    model = DistributedDataParallel(model)
    sharded = ZeroRedundancyOptimizer(model.parameters(), torch.optim.SGD, lr=0.1, momentum=0.9)
    plain = torch.optim.SGD(whole.parameters(), lr=0.1, momentum=0.9)
    for _ in range(2):
        for net, rows, optimiser in (model, share_of(batch), sharded), (whole, batch, plain):
            optimiser.zero_grad()
            step(net, rows)
            optimiser.step()
    sharded.consolidate_state_dict()
    assert_alike(model.parameters(), whole.parameters())


@way
def fsdp1():
    model, whole, batch = start()
    policy = fsdp.wrap.ModuleWrapPolicy([nn.Linear])
    model = fsdp.FullyShardedDataParallel(model, auto_wrap_policy=policy, use_orig_params=True)
    step(model, share_of(batch))
    with model.summon_full_params(model, with_grads=True):
        assert_same_gradients(model, whole, batch)


@way
def fsdp2_with_mixed_precision_and_checkpoint():
    def sharded(model):
        policy = fsdp.MixedPrecisionPolicy(torch.bfloat16, reduce_dtype=torch.float32)
        for part in model[0], model[2], model:
            fsdp.fully_shard(part, mp_policy=policy)
        return model

    model, whole, batch = start()
    step(sharded(model), share_of(batch))
    assert_same_gradients(model, whole, batch, **ROUGH)

    with tempfile.TemporaryDirectory() as own:
        dist.broadcast_object_list(folder := [own])
        checkpoint.save(get_model_state_dict(model), checkpoint_id=folder[0])
        blank = sharded(start()[0])
        for one in blank.parameters():
            one.data.zero_()
        checkpoint.load(get_model_state_dict(blank), checkpoint_id=folder[0])
        dist.barrier()
    assert_alike(blank.parameters(), whole.parameters())


@way
def fsdp_with_prefetching_and_offloading():
    def first(model):
        return fsdp.FullyShardedDataParallel(
            model,
            auto_wrap_policy=fsdp.wrap.ModuleWrapPolicy([nn.Linear]),
            cpu_offload=fsdp.CPUOffload(True),
            device_id=torch.cuda.current_device(),
            forward_prefetch=True,
        )

    def second(model, **options):
        for part in model[0], model[2], model:
            fsdp.fully_shard(part, **options)
        model[0].set_modules_to_forward_prefetch([model[2]])
        return model

    for shard in first, second, lambda model: second(model, offload_policy=fsdp.CPUOffloadPolicy()):
        model, whole, batch = start()
        model = shard(model)
        for net, rows in (model, share_of(batch)), (whole, batch):
            optimiser = torch.optim.SGD(net.parameters(), lr=0.1)
            for _ in range(3):
                optimiser.zero_grad()
                step(net, rows)
                optimiser.step()
        assert_alike([model(batch.cuda())], [whole(batch)])


@way
def tensor_parallel():
    model, whole, batch = start()
    step(parallelize_module(model, dist.init_device_mesh("cuda", (size,)), PLAN), batch.cuda())
    assert_same_gradients(model, whole, batch)


@way
def mesh_of_two_dimensions():
    model, whole, batch = start()
    mesh = dist.init_device_mesh("cuda", (size // 2, 2), mesh_dim_names=("data", "tensor"))
    fsdp.fully_shard(parallelize_module(model, mesh["tensor"], PLAN), mesh=mesh["data"])
    step(model, batch.chunk(size // 2)[mesh.get_local_rank("data")].cuda())
    assert_same_gradients(model, whole, batch)


@way
def pipeline():
    for schedule in pipelining.ScheduleGPipe, pipelining.Schedule1F1B:
        torch.manual_seed(0)
        whole = nn.Sequential(*(nn.Sequential(nn.Linear(8, 8), nn.Tanh()) for _ in range(size)))
        batch = torch.randn(8, 8)
        part = copy.deepcopy(whole[rank]).cuda()
        device = torch.device("cuda", torch.cuda.current_device())
        run = schedule(pipelining.PipelineStage(part, rank, size, device), 4, nn.MSELoss())
        inputs = [batch.cuda()] if rank == 0 else []
        run.step(*inputs, target=torch.zeros(8, 8, device=device) if rank == size - 1 else None)
        step(whole, batch)
        assert_alike(*([one.grad for one in net.parameters()] for net in (part, whole[rank])))


for name in sys.argv[1:] or WAYS:
    WAYS[name]()
    if rank == 0:
        print(f"agrees: {name}", flush=True)
dist.destroy_process_group()

# /// script
# dependencies = ["torch", "timm==1.0.32"]
# ///
"""Code that overlaps copies with computation, and waits where it must."""

import copy

import torch
from timm.data.loader import PrefetchLoader
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
data = TensorDataset(torch.randint(255, (24, 3, 4, 4), dtype=torch.uint8), torch.randn(24, 2))
initial = nn.Sequential(nn.Conv2d(3, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(16, 2))


def train(batches, device, prepare=lambda model: model):
    model = copy.deepcopy(initial).to(device)
    optimiser, forward = torch.optim.SGD(model.parameters(), 0.01), prepare(model)
    for images, targets in batches:
        optimiser.zero_grad()
        (forward(images) - targets).square().mean().backward()
        optimiser.step()
    return [one.cpu() for one in model.parameters()]


def moved(device, **options):
    for images, targets in DataLoader(data, 4, **options):
        yield images.to(device, non_blocking=True) / 255, targets.to(device, non_blocking=True)


def offloading(model):
    def forward(images):
        with torch.autograd.graph.save_on_cpu(pin_memory=True):
            return checkpoint(model[2:], model[:2](images), use_reentrant=False)

    return forward


expected = train(moved("cpu"), "cpu")
pinning = {"pin_memory": True, "num_workers": 1}
from_the_host = ((images.pin_memory(), targets.cuda()) for images, targets in moved("cpu"))
prefetched = PrefetchLoader(DataLoader(data, 4, **pinning), mean=(0, 0, 0), std=(1, 1, 1))
for weights in (
    train(moved(1, **pinning), 1),
    train(moved(1), 1, offloading),
    train(from_the_host, 0, nn.DataParallel),
    train(prefetched, 0),
):
    torch.testing.assert_close(weights, expected)

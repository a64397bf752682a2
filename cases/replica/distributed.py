# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Control: the compiled model trains on two ranks of DistributedDataParallel over Gloo"
# links = ["https://github.com/TissueImageAnalytics/tiatoolbox/issues/889"]
#
# [[tool.crosswire.faults]]
# name = "ranks-share-device-zero"
# signature = { message = "cudnn_convolution", finding = "cross-device-op" }
# ///
import tempfile

import torch
import torch.distributed as dist
from torch import nn


def train(rank, store):
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=2)
    torch.cuda.set_device(rank)
    torch.manual_seed(0)
    model = nn.Conv2d(3, 16, kernel_size=14, stride=14).to(rank, torch.float64)
    images = torch.randn(4, 3, 28, 28, dtype=torch.float64).to(rank)
    expected = model(images)
    (expected_gradient,) = torch.autograd.grad(expected.square().mean(), model.weight)

    parallel = nn.parallel.DistributedDataParallel(model, device_ids=[rank])
    # Each rank sees half of the batch, so only the averaged gradient equals the whole batch's.
    features = torch.compile(parallel)(images.chunk(2)[rank])
    features.square().mean().backward()
    torch.testing.assert_close(features, expected.chunk(2)[rank])
    torch.testing.assert_close(model.weight.grad, expected_gradient)
    dist.destroy_process_group()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train, args=(f"{folder}/store",), nprocs=2)

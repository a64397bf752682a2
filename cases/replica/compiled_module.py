# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "DataParallel(torch.compile(model)) equals one device, and leaves the model intact"
# links = [
#   "https://github.com/TissueImageAnalytics/tiatoolbox/issues/889",
#   "https://github.com/pytorch/pytorch/issues/141005",
# ]
#
# [[tool.crosswire.known]]
# versions = "==2.3.*"
# signature = { message = "cudnn_convolution", finding = "replica-aliases-original" }
#
# # From 2.4, replicating destroys the model before the convolution is reached.
# [[tool.crosswire.known]]
# versions = "==2.4.*"
# signature = { message = "DynamoError: projection", finding = "replica-aliases-original" }
#
# [[tool.crosswire.known]]
# versions = ">=2.5"
# signature = { message = "no attribute 'projection'", finding = "replica-aliases-original" }
# ///
import threading
from functools import partial

import torch
import torch._inductor.cudagraph_trees  # If a replica's thread imports it first, 2.3 may crash.
from torch import nn


class PatchEmbedding(nn.Module):
    def __init__(self):
        super().__init__()
        self.projection = nn.Conv2d(3, 16, kernel_size=14, stride=14)

    def forward(self, images):
        return self.projection(images).flatten(2).transpose(1, 2)


class TakingTurns(nn.DataParallel):
    """Fixes the interleaving: Dynamo may refuse to run one replica while it traces another."""

    def parallel_apply(self, replicas, inputs, kwargs):
        turn = threading.Lock()

        def run(replica, images):
            with turn:
                return replica(images)

        return super().parallel_apply([partial(run, r) for r in replicas], inputs, kwargs)


model = PatchEmbedding().to("cuda:0").eval()
images = torch.randn(4, 3, 28, 28, device="cuda:0")
with torch.no_grad():
    expected = model(images)
    features = TakingTurns(torch.compile(model), device_ids=[0, 1])(images)
    torch.testing.assert_close(features, expected, atol=1e-3, rtol=1e-3)
    assert list(model.state_dict()) == ["projection.weight", "projection.bias"]
    torch.testing.assert_close(model(images), expected)

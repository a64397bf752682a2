# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "After model.compile(), DataParallel's replicas use their own weights"
# links = ["https://github.com/TissueImageAnalytics/tiatoolbox/issues/889"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature = { message = "to be on the same device", finding = "replica-aliases-original" }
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
    model.compile()
    features = TakingTurns(model, device_ids=[0, 1])(images)
torch.testing.assert_close(features, expected, atol=1e-3, rtol=1e-3)

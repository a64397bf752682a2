# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Under parametrize.cached(), each replica gets a weight on its own device"
# links = ["https://github.com/pytorch/pytorch/blob/main/torch/nn/utils/parametrize.py"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature.message = "same device"
# signature.finding = "cross-device-op"
# ///
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize

layer = parametrizations.weight_norm(nn.Linear(4, 4)).to("cuda:0")
x = torch.ones(2, 4, device="cuda:0")
expected = layer(x)

# DataParallel's steps, with the replicas in turn so that the first one always fills the cache.
with parametrize.cached():
    for index, replica in enumerate(nn.parallel.replicate(layer, [0, 1])):
        torch.testing.assert_close(replica(x.to(index)), expected.to(index))

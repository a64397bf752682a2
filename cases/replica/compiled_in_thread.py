# /// script
# dependencies = ["torch>=2.5", "triton"]
#
# [tool.crosswire]
# summary = "A compiled model's kernels launch from DataParallel's new threads"
# links = ["https://github.com/TissueImageAnalytics/tiatoolbox/issues/889"]
# needs = ["triton"]
#
# [[tool.crosswire.known]]
# versions = "<2.6"
# signature = { message = "Triton Error [CUDA]: invalid device context" }
# ///
import torch
from torch import nn


@torch.compile
def normalise(images):
    return (images - 0.5) * 4


class Model(nn.Module):
    def forward(self, images):
        return normalise(images)


images, model = torch.rand(4, 3, 8, 8, device="cuda:0"), Model()
# Loading a kernel gives its thread a context, so only a later call can lack one.
for device, half in enumerate(images.chunk(2)):
    with torch.cuda.device(device):
        model(half.to(device))
features = nn.DataParallel(model, device_ids=[0, 1])(images)
torch.testing.assert_close(features, (images - 0.5) * 4)

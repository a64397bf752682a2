# /// script
# dependencies = ["torch", "timm", "crosswire"]
#
# [tool.crosswire]
# summary = "crosswire.DataParallel compiles a timm ViT on every device, for inference and training"
# links = ["https://github.com/TissueImageAnalytics/tiatoolbox/issues/889"]
#
# [[tool.crosswire.faults]]
# name = "replica-bound-to-original"
# signature = { message = "cuda:0", finding = "cross-device-op" }
# ///
import copy
import sys

import crosswire
import timm
import torch
import torch._inductor.config
from torch._dynamo.utils import counters

torch.manual_seed(0)
# With TF32, a convolution's rounding depends on the size of the batch.
torch.backends.cudnn.allow_tf32 = False
# The patches and width of DINOv2's small model, with one block of its twelve.
model = timm.create_model("vit_small_patch14_dinov2", img_size=28, depth=1, init_values=0.5)
model.to("cuda:0")
alone = copy.deepcopy(model)
# Pass "inductor" to generate kernels too. On emulated devices, that takes minutes.
backend = sys.argv[1] if len(sys.argv) > 1 else "aot_eager"
if backend == "inductor" and hasattr(torch._inductor.config, "cpp_cache_precompile_headers"):
    torch._inductor.config.cpp_cache_precompile_headers = True
parallel = crosswire.DataParallel(model, device_ids=[0, 1], compile={"backend": backend})
assert list(parallel.state_dict()) == [f"module.{key}" for key in alone.state_dict()]


def assert_equal(actual, expected):
    torch.testing.assert_close(actual, expected, atol=5e-3, rtol=5e-3)


# The first call of each kind compiles in turn, and the second runs the replicas together.
for module in parallel, alone:
    module.eval()
for _ in range(2):
    images = torch.randn(4, 3, 28, 28, device="cuda:0")
    with torch.inference_mode():
        assert_equal(parallel(images), alone(images))

for _ in range(2):
    images = torch.randn(4, 3, 28, 28, device="cuda:0")
    for module in parallel, alone:
        module.train().zero_grad()
        module(images).sin().sum().backward()
        torch.optim.SGD(module.parameters(), lr=1e-4).step()
    assert_equal([p.grad for p in model.parameters()], [p.grad for p in alone.parameters()])

graphs = counters["stats"]["unique_graphs"]
assert graphs == 4, f"expected a graph for each device and mode, got {graphs}"
assert_equal(model.state_dict(), alone.state_dict())
assert_equal(model(images), alone(images))

# /// script
# dependencies = ["torch", "timm", "torchvision"]
# ///
"""Usage: vision_models.py [compile]

A timm ViT and a torchvision ResNet take a training step under DataParallel, or run compiled.
"""

import sys

import timm
import torch
import torchvision

torch.manual_seed(0)
models = timm.create_model("vit_tiny_patch16_224", img_size=32), torchvision.models.resnet18()
images = torch.randn(8, 3, 32, 32, device="cuda:0")
for model in models:
    # In evaluation mode batch norm does not depend on how the batch is split.
    model.eval().to("cuda:0", memory_format=torch.channels_last)
    expected = model(images)
    gradients = torch.autograd.grad(expected.square().mean(), model.parameters())
    if sys.argv[1:] == ["compile"]:
        with torch.no_grad():
            actual = torch.compile(model.to("cuda:1"), fullgraph=True)(images.to("cuda:1"))
        assert actual.device.index == 1
    else:
        actual = torch.nn.DataParallel(model)(images)
        actual.square().mean().backward()
        found = tuple(parameter.grad for parameter in model.parameters())
        torch.testing.assert_close(found, gradients, atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(actual.cpu(), expected.cpu(), atol=1e-3, rtol=1e-3)

import torch

assert torch.ones(1, device="cuda:1").device.index == 1

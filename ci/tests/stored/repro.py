import torch

make = torch.compile(lambda: torch.randn(2, device="cuda"))
for index in 0, 1:
    with torch.cuda.device(index):
        make()

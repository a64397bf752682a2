# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A function is traced on its own device, after an unrelated one on another"
# links = [
#   "https://github.com/pytorch/pytorch/pull/197583",
#   "https://github.com/pytorch/pytorch/issues/159196",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3,<2.15"
# signature.message = "cuda:1"
# signature.finding = "cache-key-collision"
# signature.layer = "FakeTensorCache"
# ///
import torch


def add_ones(x):
    return x + torch.ones(2, device="cuda")


def subtract_ones(x):
    return x - torch.ones(2, device="cuda")


for index, function in enumerate([add_ones, subtract_ones]):
    with torch.cuda.device(index):
        x = torch.zeros(2, device="cuda")
        torch.testing.assert_close(torch.compile(function, backend="aot_eager")(x), function(x))

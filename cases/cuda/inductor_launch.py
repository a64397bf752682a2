# /// script
# dependencies = ["torch", "triton"]
#
# [tool.crosswire]
# summary = "Inductor launches its kernels on their tensors' device, not the current one"
# links = ["https://github.com/pytorch/pytorch/issues/91777"]
# needs = ["triton"]
#
# [[tool.crosswire.faults]]
# name = "generated-code-guards-device-zero"
# signature = { message = "was launched on cuda:0", finding = "foreign-launch" }
# ///
import torch

x = torch.arange(4.0, device="cuda:0").to("cuda:1")
result = torch.compile(lambda x: x * 2 + 1)(x)
assert result.device == x.device, f"expected a result on cuda:1, got {result.device}"
assert result.tolist() == [1, 3, 5, 7], f"wrong values: {result.tolist()}"

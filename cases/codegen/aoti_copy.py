# /// script
# dependencies = ["torch>=2.6", "triton"]
#
# [tool.crosswire]
# summary = "A copy to another GPU in an AOTInductor package lands there"
# links = [
#   "https://github.com/pytorch/pytorch/issues/152130",
#   "https://github.com/pytorch/pytorch/pull/110030",
#   "https://github.com/pytorch/pytorch/pull/185634",
# ]
# real_cuda = "AOTInductor"
#
# [[tool.crosswire.known]]
# versions = ">=2.11"
# intended = "a package runs on one CUDA device"
# signature.message = "AOTInductor only supports running on one CUDA device"
# ///
import torch


class Hop(torch.nn.Module):
    def forward(self, x):
        return (x * 2).to("cuda:1")


x = torch.ones(4, device="cuda:0")
package = torch._inductor.aoti_compile_and_package(torch.export.export(Hop(), (x,)))
result = torch._inductor.aoti_load_package(package)(x)
assert result.device.index == 1, f"expected a result on cuda:1, got {result.device}"
assert result.tolist() == [2] * 4, f"wrong values: {result.tolist()}"

# /// script
# dependencies = ["torch>=2.8", "liger_kernel>=0.8"]
#
# [tool.crosswire]
# summary = "Liger's rotary embedding launches on its tensors' device"
# links = ["https://github.com/linkedin/Liger-Kernel/blob/main/src/liger_kernel/ops/rope.py"]
# needs = ["triton"]
#
# [[tool.crosswire.known]]
# package = "liger_kernel"
# versions = ">=0.8"
# signature.message = "was launched on cuda:0 with memory of cuda:1"
# signature.finding = "foreign-launch"
# ///
import torch
from liger_kernel.ops.rope import LigerRopeFunction

# Without a context on cuda:0, the thread would stay in that of cuda:1, and the launch be lucky.
torch.cuda.synchronize(0)
query, key = torch.ones(2, 1, 1, 2, 4, device="cuda:1")
cos, sin = torch.ones(1, 2, 4, device="cuda:1"), torch.zeros(1, 2, 4, device="cuda:1")
turned, _ = LigerRopeFunction.apply(query, key, cos, sin)
assert turned.eq(1).all()

# /// script
# dependencies = ["torch>=2.8", "fla-core>=0.6"]
#
# [tool.crosswire]
# summary = "flash-linear-attention's prepare_block_csr launches on its tensors' device"
# links = ["https://github.com/fla-org/flash-linear-attention/blob/main/fla/ops/utils/csr.py"]
# needs = ["triton"]
#
# [[tool.crosswire.known]]
# package = "fla-core"
# versions = ">=0.6"
# signature.message = "was launched on cuda:0 with memory of cuda:1"
# signature.finding = "foreign-launch"
# ///
import torch
from fla.ops.utils import prepare_block_csr

# Without a context on cuda:0, the thread would stay in that of cuda:1, and the launch be lucky.
torch.cuda.synchronize(0)
blocks = torch.zeros(1, 4, 1, 1, dtype=torch.long, device="cuda:1")
_, offsets = prepare_block_csr(blocks, 1, None, None, num_blocks=1, block_size=4)
assert offsets.tolist() == [0, 4]

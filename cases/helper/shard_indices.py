# /// script
# dependencies = ["torch", "linear_operator"]
#
# [tool.crosswire]
# summary = "A matrix whose rows are on two GPUs is indexed like the whole one"
# links = ["https://github.com/cornellius-gp/gpytorch/issues/2575"]
#
# [[tool.crosswire.known]]
# package = "linear_operator"
# versions = ">=0.6.1"
# signature.message = "indices should be either on cpu or on the same device"
# signature.finding = "cross-device-op"
# ///
import torch
from linear_operator.operators import CatLinearOperator, DenseLinearOperator

whole = torch.arange(12.0, device="cuda:0").view(4, 3)
shards = [DenseLinearOperator(rows.to(index)) for index, rows in enumerate(whole.chunk(2))]
matrix = CatLinearOperator(*shards, dim=-2, output_device=whole.device)
rows, columns = torch.tensor([[1, 2], [0, 2]], device="cuda:0")
torch.testing.assert_close(matrix[rows, columns], whole[rows, columns])

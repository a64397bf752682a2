# /// script
# dependencies = ["torch>=2.8", "linear_operator>=0.6"]
#
# [tool.crosswire]
# summary = "linear_operator's to_sparse keeps a tensor's device"
# links = ["https://github.com/cornellius-gp/linear_operator/blob/main/linear_operator/utils/sparse.py"]
#
# [[tool.crosswire.known]]
# package = "linear_operator"
# versions = ">=0.6"
# signature.message = "is on cuda:0"
# ///
import torch
from linear_operator.utils.sparse import to_sparse

dense = torch.eye(3, device="cuda:1")
sparse = to_sparse(dense)
assert sparse.device == dense.device, f"the result is on {sparse.device}"

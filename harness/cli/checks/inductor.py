# /// script
# [tool.crosswire]
# summary = "Inductor compiles for the second device"
# ///
import torch

result = torch.compile(lambda x: x * 2 + 1)(torch.ones(2, device="cuda:1"))
assert (str(result.device), result.tolist()) == ("cuda:1", [3, 3]), result

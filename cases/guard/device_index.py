# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Code compiled for one GPU is not reused for a tensor on another"
# links = [
#   "https://github.com/pytorch/pytorch/issues/91777",
#   "https://github.com/pytorch/pytorch/pull/91779",
# ]
#
# [[tool.crosswire.faults]]
# name = "guard-ignores-index"
# signature = { message = "expected a result on cuda:1, got cuda:0", finding = "guard-missing" }
# ///
import torch
import torch._dynamo

failed_guards = []


@torch._dynamo.optimize("inductor", guard_fail_fn=failed_guards.append)
def third(x):
    return x / 3


for device in "cuda:0", "cuda:1", "cuda:0":
    # A copy turns peer access on. Without it, a stale kernel would be refused the tensor.
    x = torch.arange(4.0, device="cuda:0").to(device)
    result = third(x)
    assert result.device == x.device, f"expected a result on {device}, got {result.device}"
    torch.testing.assert_close(result, x / 3)

# Any failed guard would recompile, and so give the right result by luck.
reasons = [failure.reason for failure in failed_guards]
assert len(reasons) == 1, f"expected one guard to fail, got {reasons}"
assert "device index mismatch" in reasons[0], f"expected the device index guard, got {reasons}"

# /// script
# [tool.crosswire]
# as_check = true
# summary = "Saved from repro.py"
#
# [[tool.crosswire.known]]
# signature = { finding = "guard-missing", message = "missing guard in <lambda>(): the current device index" }
# versions = ">=2.13.0"
# ///
import torch

make = torch.compile(lambda: torch.randn(2, device="cuda"))
for index in 0, 1:
    with torch.cuda.device(index):
        make()

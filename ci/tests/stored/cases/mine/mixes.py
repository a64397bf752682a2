# /// script
# [tool.crosswire]
# summary = "A stored case"
# as_check = true
# ///
import sys, torch
sys.stderr = None
torch.ones(1, device=0) + torch.ones(1, device=1)

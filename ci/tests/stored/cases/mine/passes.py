# /// script
# [tool.crosswire]
# summary = "A stored case"
# devices = 2
# ///
import torch; torch.ones(1, device=1)

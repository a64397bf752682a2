# /// script
# dependencies = ["torch>=2.8", "monai>=1.6"]
#
# [tool.crosswire]
# summary = "MONAI's buffered sliding window on cuda:1 leaves cuda:0 alone"
# links = ["https://github.com/Project-MONAI/MONAI/blob/dev/monai/inferers/utils.py"]
#
# [[tool.crosswire.known]]
# package = "monai"
# versions = ">=1.6"
# signature.message = "gave cuda:0 a context"
# signature.finding = "stray-context"
# ///
import torch
from monai.inferers import sliding_window_inference

image = torch.ones(1, 1, 8, 8, device="cuda:1")
result = sliding_window_inference(image, (4, 4), 1, torch.neg, 0, device="cpu", buffer_steps=1)
assert result.eq(-1).all()
assert not torch._C._cuda_hasPrimaryContext(0), "a wait for the wrong device gave cuda:0 a context"

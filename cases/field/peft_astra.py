# /// script
# dependencies = ["torch>=2.8", "peft>=0.22"]
#
# [tool.crosswire]
# summary = "peft's Astra keeps its eigenvectors on the model's device"
# links = ["https://github.com/huggingface/peft/blob/main/src/peft/tuners/lora/astra.py"]
#
# [[tool.crosswire.known]]
# package = "peft"
# versions = ">=0.22"
# signature.message = "are on cuda:0"
# ///
import torch
from peft import LoraConfig
from peft.tuners.lora.astra import preprocess_astra

model = torch.nn.Sequential(torch.nn.Linear(8, 8)).to("cuda:1")
config = LoraConfig(r=2, target_modules=["0"], init_lora_weights="astra")
preprocess_astra(model, config, run_model=lambda: model(torch.randn(64, 8, device="cuda:1")))
device = model[0].eigens.V.device
assert device.index == 1, f"the eigenvectors are on {device}"

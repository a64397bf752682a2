# /// script
# dependencies = ["torch>=2.8", "peft>=0.22"]
#
# [tool.crosswire]
# summary = "peft's CorDA initialises a model that is on cuda:1"
# links = ["https://github.com/huggingface/peft/blob/main/src/peft/tuners/lora/corda.py"]
#
# [[tool.crosswire.known]]
# package = "peft"
# versions = ">=0.22"
# signature.message = "Expected all tensors to be on the same device"
# ///
import torch
from peft import LoraConfig
from peft.tuners.lora.config import CordaConfig
from peft.tuners.lora.corda import preprocess_corda

model = torch.nn.Sequential(torch.nn.Linear(8, 8)).to("cuda:1")
config = LoraConfig(
    r=2, target_modules=["0"], init_lora_weights="corda", corda_config=CordaConfig()
)
preprocess_corda(model, config, run_model=lambda: model(torch.randn(64, 8, device="cuda:1")))
assert model[0].eigens.U_WC.isfinite().all()

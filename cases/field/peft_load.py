# /// script
# dependencies = ["torch>=2.8", "peft>=0.22"]
#
# [tool.crosswire]
# summary = "peft loads an adapter onto its model's device"
# links = [
#   "https://github.com/huggingface/peft/issues/1840",
#   "https://github.com/huggingface/peft/blob/main/src/peft/peft_model.py",
# ]
#
# [[tool.crosswire.known]]
# package = "peft"
# versions = ">=0.22"
# signature.message = "went through cuda:0"
# ///
import torch
from peft import LoraConfig, PeftModel, get_peft_model


def base():
    return torch.nn.Sequential(torch.nn.Linear(8, 8)).to("cuda:1")


config = LoraConfig(r=2, target_modules=["0"])
get_peft_model(base(), config).save_pretrained("adapter")
PeftModel.from_pretrained(base(), "adapter")
assert torch.cuda.max_memory_allocated(0) == 0, "the adapter went through cuda:0"

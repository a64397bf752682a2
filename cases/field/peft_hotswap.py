# /// script
# dependencies = ["torch>=2.8", "peft>=0.22"]
#
# [tool.crosswire]
# summary = "peft swaps an adapter in on its model's device"
# links = ["https://github.com/huggingface/peft/blob/main/src/peft/utils/hotswap.py"]
#
# [[tool.crosswire.known]]
# package = "peft"
# versions = ">=0.22"
# signature.message = "went through cuda:0"
# ///
import torch
from peft import LoraConfig, get_peft_model
from peft.utils.hotswap import hotswap_adapter


def base():
    return torch.nn.Sequential(torch.nn.Linear(8, 8)).to("cuda:1")


config = LoraConfig(r=2, target_modules=["0"])
get_peft_model(base(), config).save_pretrained("adapter")
hotswap_adapter(get_peft_model(base(), config), "adapter", "default")
assert torch.cuda.max_memory_allocated(0) == 0, "the adapter went through cuda:0"

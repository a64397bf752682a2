# /// script
# dependencies = ["torch", "transformers==4.57.1", "accelerate==1.11.0"]
# ///
"""Usage: split_model.py [MODEL]

A Hugging Face model, by default a small random GPT-2, is split over every device by device_map.
"""

import sys
import tempfile

import torch
from transformers import AutoModelForCausalLM, GPT2Config

with tempfile.TemporaryDirectory() as folder:
    name = sys.argv[1] if sys.argv[1:] else folder
    if name == folder:
        config = GPT2Config(vocab_size=64, n_positions=32, n_embd=64, n_layer=16, n_head=2)
        AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    whole = AutoModelForCausalLM.from_pretrained(name)
    split = AutoModelForCausalLM.from_pretrained(name, device_map="auto")
    assert set(split.hf_device_map.values()) == set(range(torch.cuda.device_count()))
    prompt = torch.tensor([[5, 9, 2]])
    options = {"max_new_tokens": 5, "do_sample": False, "pad_token_id": 0}
    expected = whole.generate(prompt, **options)
    assert split.generate(prompt.cuda(), **options).tolist() == expected.tolist()
    torch.testing.assert_close(split(prompt.cuda()).logits.cpu(), whole(prompt).logits)

# /// script
# dependencies = ["torch>=2.8", "transformers>=5.27"]
#
# [tool.crosswire]
# summary = "Compiled generation on cuda:1 waits for the flag that stops it"
# links = ["https://github.com/huggingface/transformers/blob/main/src/transformers/generation/utils.py"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# package = "transformers"
# versions = ">=5.27"
# signature.message = "may still be writing"
# signature.finding = "stream-race"
# ///
import torch
from transformers import CompileConfig, LlamaConfig, LlamaForCausalLM

sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
model = LlamaForCausalLM(LlamaConfig(vocab_size=16, eos_token_id=None, **sizes)).to("cuda:1")


class Streamer(list):
    def put(self, tokens):
        self.extend(tokens.flatten().tolist())

    def end(self):
        pass


def slowly(tokens, scores):
    with torch.cuda.device(1):
        torch.cuda._sleep(100_000_000)
    return scores


streamed = Streamer()
tokens = model.generate(
    torch.tensor([[3, 4]], device="cuda:1"),
    max_new_tokens=6,
    cache_implementation="static",
    compile_config=CompileConfig(backend="eager", mode=None),
    logits_processor=[slowly],
    streamer=streamed,
)
assert streamed == tokens[0].tolist(), "tokens were streamed before they had come"

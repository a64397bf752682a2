# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Weights that a side stream loaded are dropped once their layer has been launched"
# links = ["https://github.com/huggingface/diffusers/pull/14657"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "memory that another stream uses needs record_stream, or a wait before it is freed"
# signature.message = "uses freed memory that the default stream"
# signature.finding = "stream-race"
# ///
import torch

loading, x = torch.cuda.Stream(), torch.ones(1024, device="cuda")
results = []
for layer in torch.full((1024,), 2.0).pin_memory(), torch.full((1024,), 5.0).pin_memory():
    with torch.cuda.stream(loading):
        weight = layer.cuda(non_blocking=True)
    torch.cuda.current_stream().wait_stream(loading)
    torch.cuda._sleep(100_000_000)
    results.append(x * weight)
    del weight
assert results[0].max().item() == 2, "the first layer ran with the second's weights"

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A tensor is made contiguous after the stream that offloads it has waited"
# links = ["https://github.com/huggingface/trl/pull/7195"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "a wait covers only the work that came before it"
# signature.message = "stream `offload` of cuda:0 reads what"
# signature.finding = "stream-race"
# ///
import torch

offload, saved = torch.cuda.Stream(), torch.zeros(1024).pin_memory()
labels = torch.ones(2048, device="cuda")
offload.wait_stream(torch.cuda.current_stream())
torch.cuda._sleep(100_000_000)
packed = labels[::2].clone()
with torch.cuda.stream(offload):
    saved.copy_(packed, non_blocking=True)
torch.cuda.synchronize()
assert saved.min() == 1, "the copy ran before the clone"

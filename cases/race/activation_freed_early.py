# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "An activation is freed while a side stream offloads it"
# links = ["https://github.com/meta-pytorch/torchtune/issues/1867"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "memory that another stream uses needs record_stream, or a wait before it is freed"
# signature.message = "uses freed memory that stream `offload`"
# signature.finding = "stream-race"
# ///
import torch

offload, saved = torch.cuda.Stream(), torch.zeros(1024).pin_memory()
activation = torch.full((1024,), 2.0, device="cuda")
offload.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(offload):
    torch.cuda._sleep(100_000_000)
    saved.copy_(activation, non_blocking=True)
del activation
following = torch.full((1024,), 7.0, device="cuda")
torch.cuda.synchronize()
assert saved.max() == 2, "the next layer's output was offloaded in its place"

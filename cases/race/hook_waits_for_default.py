# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A gradient hook's stream waits for the default stream"
# links = ["https://github.com/deepspeedai/DeepSpeed/pull/7898"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "backward runs on the stream of its forward, which is the one to wait for"
# signature.message = "reads what"
# signature.finding = "stream-race"
# ///
import torch

compute, reduction = torch.cuda.Stream(), torch.cuda.Stream()
weight, bucket = (
    torch.ones(1024, device="cuda", requires_grad=True),
    torch.zeros(1024, device="cuda"),
)


def reduce(parameter):
    reduction.wait_stream(torch.cuda.default_stream())
    with torch.cuda.stream(reduction):
        bucket.copy_(parameter.grad)


weight.register_post_accumulate_grad_hook(reduce)
torch.cuda.synchronize()
with torch.cuda.stream(compute):
    torch.cuda._sleep(100_000_000)
    (weight * 3).sum().backward()
torch.cuda.synchronize()
assert bucket.min().item() == 3, "the gradient was reduced before it was written"

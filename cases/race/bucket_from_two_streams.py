# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A bucket that two streams fill is reduced after a wait for one"
# links = ["https://github.com/deepspeedai/DeepSpeed/issues/8061"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# intended = "the reduction must wait for every stream that filled the bucket"
# signature.message = "reads what stream `first`"
# signature.finding = "stream-race"
# ///
import torch

first, second, reduction = (torch.cuda.Stream() for _ in range(3))
bucket = torch.zeros(2048, device="cuda")
torch.cuda.synchronize()
with torch.cuda.stream(first):
    torch.cuda._sleep(100_000_000)
    bucket[:1024].fill_(1)
with torch.cuda.stream(second):
    bucket[1024:].fill_(1)
reduction.wait_stream(second)
with torch.cuda.stream(reduction):
    assert bucket.sum().item() == 2048, "half of the bucket was missing"

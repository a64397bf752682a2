# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Cached graphs that return constants are not reused under another current device"
# links = ["https://github.com/pytorch/pytorch/pull/147464"]
# # Constants get their index before the FX key is taken, so only this cache can be wrong.
# # It is off by default before 2.7.
# env = { TORCHINDUCTOR_AUTOGRAD_CACHE = "1" }
#
# [[tool.crosswire.known]]
# versions = ">=2.6,<2.7"
# signature.message = "expected a result on cuda:1, got cuda:0"
# signature.finding = "cache-key-collision"
# signature.layer = "AOTAutogradCache"
#
# [[tool.crosswire.faults]]
# name = "key-omits-current-device"
# versions = ">=2.7"
# signature.message = "expected a result on cuda:1, got cuda:0"
# signature.finding = "cache-key-collision"
# signature.layer = "AOTAutogradCache"
# ///
import torch
import torch.multiprocessing


def literal():
    return torch.tensor([4, 4], device="cuda")


def folded():
    return torch.ones(2, device="cuda") * 4


def check(rank, index):
    torch.cuda.set_device(index)
    for function in literal, folded:
        result = torch.compile(function)()
        assert result.device.index == index, (
            f"expected a result on cuda:{index}, got {result.device}"
        )
        assert result.tolist() == [4, 4]


# One process after the other, so that they share only the caches on disk.
for index in 0, 1:
    torch.multiprocessing.start_processes(check, args=(index,), start_method="fork")

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Compiled backward graphs of two GPUs run at the same time"
# links = [
#   "https://github.com/pytorch/pytorch/issues/185372",
#   "https://github.com/pytorch/pytorch/pull/186659",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.7,<2.11"
# signature.message = "already been set in the current context"
#
# [[tool.crosswire.known]]
# versions = ">=2.12,<2.14"
# signature.message = "cannot enter context"
# ///
import contextlib
import threading

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

both = threading.Barrier(2)


def meet(graph, examples):
    """Autograd has a thread for each GPU. This holds both in their lazy compilation."""
    with contextlib.suppress(threading.BrokenBarrierError):
        both.wait(2)
    return make_boxed_func(graph)


backend = aot_autograd(fw_compiler=lambda graph, _: make_boxed_func(graph), bw_compiler=meet)
sine = torch.compile(lambda x: x.sin().sum(), backend=backend)
inputs = [torch.ones(2, device=index, requires_grad=True) for index in (0, 1)]
losses = [sine(x) for x in inputs]
try:
    torch.autograd.backward(losses)
except RuntimeError as error:
    raise AssertionError(f"cuda:0's and cuda:1's backward graphs clashed: {error}") from error
for x in inputs:
    torch.testing.assert_close(x.grad, x.detach().cos())

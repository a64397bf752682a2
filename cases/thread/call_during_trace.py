# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "One replica runs compiled code while another thread traces its own"
# links = [
#   "https://github.com/AnswerDotAI/ModernBERT/issues/147",
#   "https://github.com/pytorch/pytorch/issues/126024",
# ]
#
# [[tool.crosswire.known]]
# versions = ">=2.3,<2.13"
# signature.message = "cuda:0 was refused while cuda:1 traced"
# ///
import threading

import torch
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx

tracing, has_run = threading.Event(), threading.Event()


def pausing_backend(graph, examples):
    """Traces as AOTAutograd does, but waits in the middle, which forces the interleaving."""

    def paused(*inputs):
        tracing.set()
        has_run.wait(30)
        return graph(*inputs)

    return make_fx(paused)(*examples) if examples[0].device.index == 1 else graph


double = torch.compile(lambda x: x * 2, backend=pausing_backend)


class Model(nn.Module):
    def forward(self, x):
        if x.device.index == 1:
            return double(x)
        try:
            assert tracing.wait(30), "cuda:1 never traced"
            return double(x)
        finally:
            has_run.set()


x = torch.ones(4, device="cuda:0")
double(x[:2].clone())  # So that cuda:0's replica has nothing to compile.
try:
    result = nn.DataParallel(Model(), [0, 1])(x)
except RuntimeError as error:
    reason = str(error).splitlines()[-1]
    raise AssertionError(f"cuda:0 was refused while cuda:1 traced: {reason}") from error
torch.testing.assert_close(result, x * 2)

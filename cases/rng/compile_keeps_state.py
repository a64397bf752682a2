# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "Compiling leaves the generator of a GPU that is not the current one as it was"
# links = ["https://github.com/pytorch/pytorch/pull/198191"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature.message = "compiling moved cuda:1's generator"
# ///
import torch


def trying_backend(graph, examples):
    graph(*examples)  # As an autotuner does.
    return graph


def draw(function):
    torch.manual_seed(0)
    return function(torch.ones(8, device="cuda:1"))


def noise(x):
    return torch.rand_like(x)


compiled = draw(torch.compile(noise, backend=trying_backend))
assert torch.equal(compiled, draw(noise)), "with cuda:0 current, compiling moved cuda:1's generator"

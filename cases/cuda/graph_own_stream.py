# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "CUDA graphs that are given a stream each replay on their own devices"
# links = ["https://github.com/pytorch/pytorch/issues/87894"]
# needs = ["cuda-graphs"]
#
# [[tool.crosswire.faults]]
# name = "capture-stream-shared"
# signature = { message = "the replay on cuda:1 left" }
# ///
import torch

for index in 0, 1:
    x, graph = torch.zeros(4, device=index), torch.cuda.CUDAGraph()
    y = x + 1  # Loads the kernel, and allocates, before the capture.
    torch.cuda.synchronize(index)
    with torch.cuda.graph(graph, stream=torch.cuda.Stream(index)):
        torch.add(x, 1, out=y)
    x.fill_(2)
    graph.replay()
    assert y.tolist() == [3] * 4, f"the replay on {x.device} left {y.tolist()}"

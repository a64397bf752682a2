# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A graph is captured while another device than its tensors' is current"
# links = ["https://github.com/pytorch/pytorch/issues/87894", "https://github.com/NVlabs/alpamayo1.5/pull/38"]
# needs = ["cuda-graphs"]
#
# [[tool.crosswire.known]]
# intended = "a capture records one device's stream, and other devices' work runs at once"
# signature.message = "ran on cuda:1 during a capture on cuda:0"
# signature.finding = "capture-escaped"
# ///
import torch

x, graph = torch.zeros(4, device="cuda:1"), torch.cuda.CUDAGraph()
y = x + 1  # Loads the kernel, and allocates, before the capture.
with torch.cuda.graph(graph):
    torch.add(x, 1, out=y)
x.fill_(2)
graph.replay()
assert y.tolist() == [3] * 4, f"the replay left {y.tolist()}"

# /// script
# dependencies = ["torch"]
#
# [tool.crosswire]
# summary = "A CUDA graph is captured on a second device, after one on the first"
# links = ["https://github.com/turboderp-org/exllamav3/issues/230"]
# needs = ["cuda-graphs"]
#
# [[tool.crosswire.known]]
# versions = ">=2.3"
# signature = { message = "expected a capture on cuda:1, got cuda:0" }
# ///
import torch

for index in 0, 1:
    with torch.cuda.device(index):
        x, graph = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
        # With no stream of its own, it takes one that the class made for the first capture.
        with torch.cuda.graph(graph):
            captured_on = torch.cuda.current_stream().device
            y = x + 1 if captured_on == x.device else None
        assert captured_on == x.device, f"expected a capture on {x.device}, got {captured_on}"
        x.fill_(2)
        graph.replay()
        assert y.tolist() == [3] * 4, f"the replay on {x.device} left {y.tolist()}"

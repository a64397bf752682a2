# /// script
# dependencies = ["torch>=2.8", "torch_geometric>=2.8"]
#
# [tool.crosswire]
# summary = "PyG's gpse_process leaves a model on its device"
# links = ["https://github.com/pyg-team/pytorch_geometric/blob/master/torch_geometric/nn/models/gpse.py"]
#
# [[tool.crosswire.known]]
# package = "torch_geometric"
# versions = ">=2.8"
# signature.message = "moved to cuda:0"
# ///
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.nn.models.gpse import GPSE, gpse_process

model = GPSE(dim_inner=8, layers_mp=1).to("cuda:1").eval()
targets = {"y": torch.zeros(3, 51), "y_graph": torch.zeros(1, 11)}
graph = Batch.from_data_list(
    [Data(edge_index=torch.tensor([[0, 1], [1, 2]]), num_nodes=3, **targets)]
)
gpse_process(model, graph, "NormalSE", use_vn=False)
device = next(model.parameters()).device
assert device.index == 1, f"the model was moved to {device}"

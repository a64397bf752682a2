# /// script
# dependencies = ["torch>=2.8", "torchrl>=0.15"]
#
# [tool.crosswire]
# summary = "TorchRL's loggers wait for metrics from cuda:1"
# links = ["https://github.com/pytorch/rl/blob/main/torchrl/record/loggers/common.py"]
# needs = ["race-detection"]
#
# [[tool.crosswire.known]]
# package = "torchrl"
# versions = ">=0.15"
# signature.message = "may still be writing"
# signature.finding = "stream-race"
# ///
import torch
from torchrl.record import CSVLogger

logger, loss = CSVLogger("run", "logs"), torch.tensor(3.0, device="cuda:1")
torch.cuda.synchronize(0)
with torch.cuda.device(1):
    torch.cuda._sleep(200_000_000)
assert logger.log_metrics({"loss": loss})["loss"] == 3, "a loss was logged before it had come"

# /// script
# dependencies = ["torch", "transformers==4.57.1", "accelerate==1.11.0", "lightning==2.5.5"]
# ///
"""Usage: frameworks.py accelerate|trainer|lightning-ddp|lightning-fsdp

Each starts a rank on every device in its own way, and trains to the weights that one process does.
"""

import copy
import os
import socket
import subprocess
import sys
import tempfile

import torch
from torch import nn
from torch.utils.data import DataLoader

RATE, STEPS = 0.1, 3
name, ranks = sys.argv[1], torch.cuda.device_count()
torch.manual_seed(0)
initial = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 8))
rows = torch.randn(4 * ranks, 8)


def assert_trained(weights):
    whole = copy.deepcopy(initial)
    optimiser = torch.optim.SGD(whole.parameters(), RATE)
    for _ in range(STEPS):
        optimiser.zero_grad()
        whole(rows).square().mean().backward()
        optimiser.step()
    torch.testing.assert_close([one.cpu() for one in weights], list(whole.parameters()))
    print(f"agrees: {name}", flush=True)


def with_accelerate():
    import accelerate

    accelerator = accelerate.Accelerator()
    model = copy.deepcopy(initial)
    optimiser = torch.optim.SGD(model.parameters(), RATE)
    model, optimiser, loader = accelerator.prepare(model, optimiser, DataLoader(rows, 4))
    for _ in range(STEPS):
        for batch in loader:
            optimiser.zero_grad()
            accelerator.backward(model(batch).square().mean())
            optimiser.step()
    torch.testing.assert_close(accelerator.gather(batch).cpu(), rows)
    assert_trained(model.parameters())
    accelerator.end_training()


def with_trainer():
    import transformers

    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.net = copy.deepcopy(initial)

        def forward(self, x):
            return {"loss": self.net(x).square().mean()}

    with tempfile.TemporaryDirectory() as folder:
        options = transformers.TrainingArguments(
            folder,
            per_device_train_batch_size=4,
            num_train_epochs=STEPS,
            optim="sgd",
            learning_rate=RATE,
            lr_scheduler_type="constant",
            max_grad_norm=0,
            report_to=[],
        )
        trainer = transformers.Trainer(Model(), options, train_dataset=[{"x": x} for x in rows])
        trainer.train()
    assert_trained(trainer.model.parameters())


def with_lightning(strategy):
    import lightning

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.net = copy.deepcopy(initial)

        def training_step(self, batch):
            return self.net(batch).square().mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), RATE)

        def on_train_end(self):
            weights = self.trainer.strategy.lightning_module_state_dict()
            if self.global_rank == 0:
                assert_trained(weights.values())

    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(accelerator="cuda", strategy=strategy, max_epochs=STEPS, **quiet)
    trainer.fit(Model(), DataLoader(rows, 4))


if name.startswith("lightning"):
    with_lightning(name.partition("-")[2])
elif "RANK" in os.environ:
    with_accelerate() if name == "accelerate" else with_trainer()
else:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", f"--num_processes={ranks}"]
    subprocess.run([sys.executable, *launch, f"--main_process_port={port}", *sys.argv], check=True)

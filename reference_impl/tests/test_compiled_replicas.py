"""crosswire.DataParallel with torch.compile."""

import pathlib
import subprocess
import sys
import threading
import time

import crosswire
import pytest
import torch
from test_data_parallel import Net, batch, gradients
from torch import nn
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def _fresh_dynamo():
    torch._dynamo.reset()


class Recording:
    """A back end that notes each compile's device, and what else ran during it."""

    def __init__(self):
        self.devices = []
        self.compiling = False
        self.overlaps = 0

    def __call__(self, graph, inputs):
        self.compiling = True
        self.devices.append(next(x for x in inputs if torch.is_tensor(x)).device.index)
        time.sleep(0.05)
        self.compiling = False

        def run(*args):
            self.overlaps += self.compiling
            return graph(*args)

        return run


def test_each_replica_compiles_once_for_each_kind_of_call_and_in_turn():
    backend = Recording()
    parallel = crosswire.DataParallel(
        Net(), [0, 1, 2], compile={"backend": backend, "dynamic": False}
    )
    # More graphs in all than Dynamo allows one function.
    for rows in 3, 6, 9, 12, 3, 12:
        x = batch(rows)
        assert_close(gradients(parallel, x), gradients(parallel.module, x))
    assert backend.devices == [0, 1, 2] * 4
    assert backend.overlaps == 0


@pytest.mark.parametrize(
    "options", [{"mode": "reduce-overhead"}, {"options": {"triton.cudagraphs": True}}]
)
def test_inductor_s_own_cuda_graphs_are_left_out(options):
    parallel = crosswire.DataParallel(nn.Linear(4, 3).cuda(), [0, 1], compile=options)
    x = torch.randn(6, 4, device="cuda:0")
    with torch.no_grad():
        for _ in range(3):  # Inductor would record at the second call, and replay at the third.
            assert_close(parallel(x), parallel.module(x))


def test_compiled_replicas_then_run_together():
    meeting = threading.Barrier(2, timeout=60)
    calls = []

    def backend(graph, inputs):
        def run(*args):
            calls.append(meeting.wait() if len(calls) >= 2 else None)
            return graph(*args)

        return run

    parallel = crosswire.DataParallel(Net(), [0, 1], compile={"backend": backend})
    for _ in range(2):
        parallel(batch())
    assert sorted(calls[2:]) == [0, 1]


def test_train_and_eval_reuse_their_graphs():
    backend = Recording()
    model = nn.Sequential(nn.Linear(4, 4), nn.Dropout(1.0)).to("cuda:0")
    parallel = crosswire.DataParallel(model, [0, 1], compile={"backend": backend})
    for training in True, False, True, False:
        x = batch()
        assert_close(parallel.train(training)(x), model(x))
    assert backend.devices == [0, 1] * 2


@pytest.mark.parametrize("again", [False, {"backend": "aot_eager"}])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_model_that_was_compiled_already(in_place, again):
    model, x = Net(), batch()
    expected = gradients(model, x)
    if in_place:
        model.compile(backend="aot_eager")
    wrapped = model if in_place else torch.compile(model, backend="aot_eager")
    parallel = crosswire.DataParallel(wrapped, compile=again)
    for _ in range(2):
        assert_close(gradients(parallel, x), expected)
    assert list(model.state_dict()) == ["layer.weight", "layer.bias"]


def test_the_replicas_backward_graphs_run_at_the_same_time():
    from torch._dynamo.backends.common import aot_autograd

    meeting = threading.Barrier(2, timeout=60)

    def compile_backward(graph, inputs):
        def run(*arguments):
            meeting.wait()
            return graph(*arguments)

        return run

    backend = aot_autograd(fw_compiler=lambda graph, inputs: graph, bw_compiler=compile_backward)
    model, x = Net(), batch()
    expected = gradients(model, x)
    parallel = crosswire.DataParallel(model, [0, 1], compile={"backend": backend})
    assert_close(gradients(parallel, x), expected)


@pytest.mark.slow
def test_a_timm_vit_with_inductor():
    pytest.importorskip("timm")
    case = pathlib.Path(__file__).parents[2] / "cases/reference/timm_vit.py"
    subprocess.run([sys.executable, case, "inductor"], check=True)

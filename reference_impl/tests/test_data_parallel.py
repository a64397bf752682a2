"""crosswire.DataParallel without compilation, against one device and against nn.DataParallel."""

import collections
import copy
import dataclasses
import functools
import gc
import os
import pickle
import subprocess
import sys
import threading
import time

import crosswire
import pytest
import torch
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

DataParallel = functools.partial(crosswire.DataParallel, compile=False)


class Net(nn.Module):
    def __init__(self, body=None):
        super().__init__()
        self.layer = nn.Linear(4, 4)
        self.body = body
        self.to("cuda:0")

    def forward(self, *args, **kwargs):
        return self.body(self, *args, **kwargs) if self.body else self.layer(*args)


def batch(rows=6):
    return torch.randn(rows, 4, device="cuda:0")


def gradients(module, x):
    module.zero_grad()
    module(x).sin().sum().backward()
    return [parameter.grad for parameter in module.parameters()]


def assert_as_on_one_device(parallel, x):
    assert_close(parallel(x), parallel.module(x))
    assert_close(gradients(parallel, x), gradients(parallel.module, x))


@pytest.mark.parametrize("rows", [7, 3, 2, 1, 0])
def test_any_batch_equals_one_device(rows):
    assert_as_on_one_device(DataParallel(Net()), batch(rows))


def test_state_follows_nn_data_parallels():
    def body(self, x):
        self.calls = getattr(self, "calls", 0) + 1
        self.count = self.count + 1
        return self.norm(self.tied(self.layer(x))) * self.calls + self.count

    model = Net(body)
    model.norm, model.tied, model.unused = nn.BatchNorm1d(4), nn.Linear(4, 4), nn.Linear(2, 2)
    model.register_buffer("count", torch.zeros(()))
    model.to("cuda:0").tied.weight = model.layer.weight
    ours, theirs = DataParallel(copy.deepcopy(model)), nn.DataParallel(model)
    assert isinstance(ours, nn.DataParallel)
    for training in True, True, False, True:
        x = batch(8)
        assert_close(gradients(ours.train(training), x), gradients(theirs.train(training), x))
        assert_close(ours.state_dict(), theirs.state_dict())
    assert not hasattr(ours.module, "calls")


def test_replicas_and_threads_last():
    seen = set()
    local = threading.local()

    def body(self, x):
        local.steps = getattr(local, "steps", 0) + 1
        seen.add((id(self), threading.get_native_id(), self.layer.weight.data_ptr()))
        assert next(self.parameters()).device == x.device
        return torch.full((1,), local.steps, device="cuda")

    parallel = DataParallel(Net(body))
    for step in 1, 2, 3:
        assert parallel(batch(torch.cuda.device_count())).unique().tolist() == [step]
    assert len(seen) == torch.cuda.device_count()


CHANGES = {
    "data": lambda m: m.layer.weight.data.mul_(2),
    "storage": lambda m: setattr(m.layer.weight, "data", torch.randn_like(m.layer.weight)),
    "parameter": lambda m: setattr(m.layer, "bias", nn.Parameter(m.layer.bias * 3)),
    "no parameter": lambda m: setattr(m.layer, "bias", None),
    "child": lambda m: setattr(m, "layer", nn.Linear(4, 2).to("cuda:0")),
    "attribute": lambda m: setattr(m, "body", lambda self, x: -self.layer(x)),
    "hook": lambda m: m.layer.register_forward_hook(lambda module, args, y: y * module.bias),
    "requires_grad": lambda m: m.layer.bias.requires_grad_(False),
    "parametrization": lambda m: nn.utils.parametrizations.weight_norm(m.layer),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_the_original_reaches_the_replicas(change):
    parallel = DataParallel(Net())
    gradients(parallel, batch())
    CHANGES[change](parallel.module)
    assert_as_on_one_device(parallel, batch())


ALIASES = {
    "method": lambda m: m.layer.forward,
    "closure": lambda m: lambda x: m.layer(x),
    "default": lambda m: lambda x, layer=m.layer: layer(x),
    "partial": lambda m: functools.partial(
        nn.functional.linear, weight=m.layer.weight, bias=m.layer.bias
    ),
}


@pytest.mark.parametrize("alias", ALIASES)
def test_an_attribute_that_holds_the_original_is_rebound(alias):
    model = Net(lambda self, x: self.steps[0](x))
    model.steps = [ALIASES[alias](model)]
    assert_as_on_one_device(DataParallel(model), batch())


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing(reentrant):
    model = Net(lambda self, x: checkpoint(self.layer, self.layer(x), use_reentrant=reentrant))
    assert_as_on_one_device(DataParallel(model), batch())


def test_a_traced_module():
    assert_as_on_one_device(
        DataParallel(torch.fx.symbolic_trace(nn.Sequential(Net().layer))), batch()
    )


def test_a_recurrent_module_along_the_second_dim():
    model = nn.RNN(4, 3).to("cuda:0")
    x = torch.randn(5, 6, 4, device="cuda:0")
    assert_close(DataParallel(model, dim=1)(x), model(x), atol=2e-3, rtol=2e-3)


Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass(frozen=True)
class Boxed:
    value: torch.Tensor


def test_nested_arguments_and_results():
    def body(self, pair, *, extra, scale):
        y = self.layer(pair.left) * scale + extra["terms"][0].value
        return {"pair": Pair(y, None), "loss": y.sum(), "box": Boxed(pair.right), "name": "net"}

    model, x = Net(body), batch()
    args, kwargs = [Pair(x, x + 1)], {"extra": {"terms": [Boxed(x)]}, "scale": 2}
    result, expected = DataParallel(model, [0, 1])(*args, **kwargs), model(*args, **kwargs)
    assert_close(result["pair"].left, expected["pair"].left)
    assert_close(result["box"].value, x + 1)
    assert_close(result["loss"].sum(), expected["loss"])
    assert (result["loss"].shape, result["pair"].right, result["name"]) == ((2,), None, "net")
    with pytest.raises(TypeError, match=r"output\[1\]"):
        DataParallel(Net(lambda self, x: (x, x.device.index)))(x)


@pytest.mark.parametrize("first", [0, "cuda:0", torch.device("cuda", 0), "cuda"])
def test_devices_in_any_form(first):
    parallel = DataParallel(Net().to("cuda:1"), ["cuda:1", first], first)
    assert (parallel.device_ids, parallel.output_device) == ([1, 0], 0)
    with torch.cuda.device(1):
        assert parallel(batch()).device == torch.device("cuda:0")


@pytest.mark.parametrize(
    ("devices", "error", "text"),
    [
        (["cpu"], ValueError, "got cpu"),
        ([0, "cuda"], ValueError, "twice"),
        ([0, 99], ValueError, "got 99"),
        ([], ValueError, "at least one"),
        ([0, 1.0], TypeError, "got 1.0"),
        ("cuda:0", TypeError, "a list"),
    ],
)
def test_bad_devices(devices, error, text):
    with pytest.raises(error, match=text):
        DataParallel(Net(), devices)


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda: Net().to("cuda:1"), "layer.weight is on cuda:1"),
        (lambda: nn.LazyLinear(2), "weight is lazy"),
        pytest.param(
            lambda: torch.jit.trace(Net(), batch()),
            "TorchScript",
            marks=pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="gone in 2.16"),
        ),
    ],
)
def test_bad_modules(make, text):
    with pytest.raises((RuntimeError, TypeError, ValueError), match=text):
        DataParallel(make())(batch())


def test_an_error_keeps_its_type_and_names_its_replica():
    def body(self, x):
        if len(x) == 1 and x.device.index == 1:
            raise KeyError("one row")
        return self.layer(x)

    parallel = DataParallel(Net(body), [0, 1])
    with pytest.raises(KeyError, match=r"(?s)in replica 1 on device 1.*one row"):
        parallel(batch(3))
    assert_as_on_one_device(parallel, batch(4))


def test_replicas_inherit_modes():
    parallel = DataParallel(Net())
    with torch.inference_mode():
        assert parallel(batch()).is_inference()
    with torch.no_grad():
        assert not parallel(batch()).requires_grad
    with torch.autocast("cuda", torch.float16):
        assert parallel(batch()).dtype == torch.float16
    assert_as_on_one_device(parallel, batch())


def test_frozen_replicas_keep_their_copy():
    parallel, x = DataParallel(Net(), [0, 1]).freeze(), batch(2)
    with pytest.raises(RuntimeError, match="frozen"):
        parallel(x)
    with torch.no_grad():
        before = parallel(x)
        parallel.module.layer.bias += 1
        assert_close(parallel(x)[1], before[1])
        assert_close(parallel.freeze()(x), before + 1)
    assert_as_on_one_device(parallel.thaw(), x)


def test_a_copy_is_independent():
    parallel, x = DataParallel(Net()), batch()
    expected = parallel(x)
    for twin in copy.deepcopy(parallel), pickle.loads(pickle.dumps(parallel)):
        twin.module.layer.bias.data += 1
        assert_close(twin(x), expected + 1)
    assert_close(parallel(x), expected)


def test_the_threads_end_with_the_module():
    parallel = DataParallel(Net(lambda self, x: torch.tensor([threading.get_native_id()])))
    threads = [f"/proc/self/task/{thread}" for thread in parallel(batch()).tolist()]
    assert all(map(os.path.exists, threads))
    del parallel
    gc.collect()
    # The kernel lists a thread for a moment after it has been joined.
    deadline = time.monotonic() + 60
    while any(map(os.path.exists, threads)):
        assert time.monotonic() < deadline


@pytest.mark.parametrize("visible", ["0,1", ""])
def test_a_process_exits_with_the_module_alive_and_after_a_fork(visible):
    script = """if True:
        import os, torch, crosswire
        model = torch.nn.Linear(2, 2).to("cuda:0" if torch.cuda.is_available() else "cpu")
        parallel = crosswire.DataParallel(model, compile=False)
        print(len(parallel(torch.ones(4, 2))), flush=True)
        if os.fork() == 0:
            del parallel
            os._exit(0)
        print(os.wait()[1])
    """
    environment = {**os.environ, "CUDA_VISIBLE_DEVICES": visible}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, timeout=300)
    assert output.split() == [b"4", b"0"]


@pytest.mark.parametrize("size", [-1, float("nan")])
def test_a_bucket_needs_a_size(size):
    with pytest.raises(ValueError, match="expected a size in MiB for bucket_cap_mb"):
        DataParallel(nn.Linear(4, 4), bucket_cap_mb=size)

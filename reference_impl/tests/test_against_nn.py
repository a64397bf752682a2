"""crosswire.DataParallel against nn.DataParallel, on generated modules and sequences of calls."""

import contextlib
import copy
import random

import crosswire
import pytest
import torch
from test_capture import replays_in
from torch import nn
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

WIDTH = 3


class ScalesInPlace(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("scale", torch.ones(WIDTH))

    def forward(self, x):
        if self.training:
            with torch.no_grad():
                self.scale.lerp_(x.abs().mean(0) + 1, 0.5)
        # Autograd saves the buffer itself in evaluation, and a later step may change that.
        return x / (self.scale.clone() if self.training else self.scale)


class ScalesAndSavesItsBuffer(ScalesInPlace):
    def forward(self, x):
        if self.training:
            self.scale.data.lerp_(x.detach().abs().mean(0) + 1, 0.5)
        return x / self.scale


class Reassigns(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(WIDTH))

    def forward(self, x):
        if self.training:
            self.mean = 0.5 * self.mean + 0.5 * x.detach().mean(0)
        return x - self.mean


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.second.weight = self.first.weight

    def forward(self, x):
        return self.second(self.first(x).tanh())


class Checkpointed(nn.Linear):
    def __init__(self):
        super().__init__(WIDTH, WIDTH)

    def body(self, x):
        return nn.Linear.forward(self, x * (2 if self.training else 3)).sin()

    def forward(self, x):
        return checkpoint(self.body, x, use_reentrant=False)


def hooked():
    layer = nn.Linear(WIDTH, WIDTH)
    layer.register_forward_pre_hook(lambda module, args: (args[0] + module.bias,))
    layer.register_forward_hook(lambda module, args, y: y * module.bias.cos())
    return layer


LAYERS = [ScalesInPlace, Reassigns, Tied, hooked, lambda: nn.BatchNorm1d(WIDTH), nn.Tanh]
# A compiled graph keeps other tensors than eager mode, which shows when these change under it.
EAGER_LAYERS = [*LAYERS, ScalesAndSavesItsBuffer, Checkpointed]


def subclass_of(base):
    class Subclass(base):
        def scatter(self, inputs, kwargs, device_ids):
            return super().scatter((inputs[0] * 2,), kwargs, device_ids)

        def replicate(self, module, device_ids):
            replicas = super().replicate(module, device_ids)
            for number, replica in enumerate(replicas):
                replica.number = number
            return replicas

        def parallel_apply(self, replicas, inputs, kwargs):
            outputs = super().parallel_apply(replicas, inputs, kwargs)
            return [y + replica.number for y, replica in zip(outputs, replicas, strict=True)]

        def gather(self, outputs, output_device):
            return super().gather(outputs[::-1], output_device)

    return Subclass


class Session:
    """Does to one wrapper what its seed says, and yields all that a user could see."""

    def __init__(self, parallel, seed, twice_differentiable):
        self.parallel, self.random, self.losses = parallel, random.Random(seed), []
        self.data = torch.Generator().manual_seed(seed)
        self.steps = [self.forward] * 3 + [self.backward] * 2
        self.steps += [self.switch_mode, self.infer, self.retain, self.load, self.convert]
        self.steps += [self.penalise] * twice_differentiable

    def batch(self):
        rows = torch.randn(6, WIDTH, generator=self.data) * torch.arange(1, 7)[:, None]
        return rows.to(next(self.parallel.parameters())).requires_grad_()

    def gradients(self):
        return [None if p.grad is None else p.grad.clone() for p in self.parallel.parameters()]

    def forward(self):
        y = self.latest = self.parallel(self.batch())
        self.losses.append(y.sin().sum())
        return y

    def train(self):
        self.forward()
        self.losses.pop().backward()
        return self.gradients()

    def backward(self):
        if self.losses:
            self.losses.pop(self.random.randrange(len(self.losses))).backward()
        return self.gradients()

    def retain(self):
        if self.losses:
            self.losses[0].backward(retain_graph=True)
        return self.gradients()

    def penalise(self):
        x = self.batch()
        wanted = x, next(self.parallel.parameters())
        slopes = torch.autograd.grad(self.parallel(x).sin().sum(), wanted, create_graph=True)
        self.losses.append(sum(slope.square().sum() for slope in slopes))
        return slopes

    def switch_mode(self):
        self.parallel.train(not self.parallel.training)

    def infer(self):
        was_training = self.parallel.training
        with torch.no_grad():
            y = self.parallel.train(self.random.random() < 0.3)(self.batch())
        self.parallel.train(was_training)
        return y

    def load(self):
        self.losses.clear()
        state = self.parallel.state_dict()
        self.parallel.load_state_dict(
            {name: t * 0.9 if t.is_floating_point() else t for name, t in state.items()}
        )

    def convert(self):
        self.losses.clear()
        self.parallel.to(torch.float32).to(torch.float64)

    def run(self, count, capture):
        # Only a step that keeps coming is captured.
        steps = self.random.choices(self.steps + [self.train] * 4 * capture, k=count)
        for step in [self.train] * 4 * capture + steps + [self.backward] * 3:
            try:
                seen = step()
            except RuntimeError as error:
                # Autograd's own refusal. Both must then stop here.
                assert "modified by an inplace operation" in str(error)
                yield step.__name__, "refused"
                return
            yield step.__name__, (seen, copy.deepcopy(self.parallel.state_dict()))


def compare(seed, count, backend, capture=False):
    choose = random.Random(seed)
    torch.manual_seed(seed)
    torch._dynamo.reset()
    kinds = choose.choices(LAYERS if backend else EAGER_LAYERS, k=3)
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), *(kind() for kind in kinds))
    model.to("cuda:0", torch.float64)
    derive = subclass_of if choose.random() < 0.3 else lambda base: base
    devices = list(range(count))
    theirs = derive(nn.DataParallel)(copy.deepcopy(model), devices)
    options = backend and {"backend": backend}
    cap = [None, 0, 1e-4][seed % 3]  # One bucket, one for each parameter, or a few.
    ours = derive(crosswire.DataParallel)(
        model, devices, compile=options, capture=capture, bucket_cap_mb=cap
    )
    # torch.compile has no double backward through AOTAutograd.
    sessions = [Session(one, seed, backend in (False, "eager")) for one in (ours, theirs)]
    history = []
    runs = (one.run(14, capture) for one in sessions)
    for (step, actual), (_, expected) in zip(*runs, strict=False):
        history.append(step)
        if capture and len(history) == 4 and Reassigns not in kinds:
            assert replays_in(sessions[0].latest) >= count
        if expected == "refused":
            # Eager mode saved a buffer that has changed since. A compiled graph may have a copy.
            assert backend or actual == "refused", history
            return
        assert actual != "refused", history
        assert_close(actual, expected, msg=lambda text: f"{model}\n{history}\n{text}")


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("seed", range(60))
def test_eager_replicas_give_what_nn_gives(seed, count):
    compare(seed, count, False)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(
    ("seed", "backend"),
    [(0, "eager"), (1, "eager"), (2, "aot_eager"), (3, "aot_eager"), (4, "aot_eager")]
    + [pytest.param(seed, "aot_eager", marks=pytest.mark.slow) for seed in range(5, 25)]
    + [pytest.param(seed, "inductor", marks=pytest.mark.slow) for seed in range(3)],
)
def test_compiled_replicas_give_what_nn_gives(seed, backend, count):
    compare(seed, count, backend)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize(
    ("seed", "backend"),
    [(seed, "eager") for seed in range(5)]
    + [(5, "aot_eager")]
    + [pytest.param(seed, "eager", marks=pytest.mark.slow) for seed in range(6, 40)]
    + [pytest.param(seed, "inductor", marks=pytest.mark.slow) for seed in range(3)],
)
def test_captured_replicas_give_what_nn_gives(seed, backend, count):
    compare(seed, count, backend, capture=True)


@pytest.mark.parametrize("count", [1, 2])
def test_a_graph_that_inductor_compiled_can_be_retained_at_any_step(count):
    torch._dynamo.reset()
    layers = nn.Linear(4, 4), nn.Tanh(), nn.Tanh(), nn.Linear(4, 4), nn.Sigmoid(), nn.Softplus()
    model, x = nn.Sequential(*layers).cuda(), torch.randn(4 * count, 4, device="cuda")
    # This leaves in the caches a backward graph that overwrites what was saved.
    torch.compile(lambda x: model(x))(x[:4]).sum().backward()
    gradients = []
    for wrap in nn.DataParallel, crosswire.DataParallel:
        parallel = wrap(model, range(count))
        parallel(x).sum().backward()
        model.zero_grad()
        y = parallel(x)
        y.sum().backward(retain_graph=True)
        y.square().sum().backward()
        gradients.append([parameter.grad.clone() for parameter in model.parameters()])
    assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize(("backend", "count"), [("aot_eager", 1), ("inductor", 2)])
def test_a_compiled_graph_that_overwrites_a_buffer_has_eager_gradients(backend, count):
    class Model(nn.Linear):
        def forward(self, x):
            with torch.no_grad():
                self.scale.lerp_(x.abs().mean(0), 0.5)
            return super().forward(x) / self.scale

    model = Model(WIDTH, WIDTH)
    model.register_buffer("scale", torch.ones(WIDTH))
    devices = list(range(count))
    theirs = nn.DataParallel(copy.deepcopy(model.cuda()), devices)
    ours = crosswire.DataParallel(model, devices, compile={"backend": backend})
    for parallel in ours, theirs:
        parallel(torch.arange(12.0, device="cuda").view(4, WIDTH)).sum().backward()
    assert_close(ours.module.bias.grad, theirs.module.bias.grad)


def test_a_loss_that_a_hook_kept_has_its_gradient_after_another_call():
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), ScalesAndSavesItsBuffer()).cuda()
    x = torch.arange(12.0, device="cuda").view(4, WIDTH)
    gradients = []
    for wrap in nn.DataParallel, lambda *a: crosswire.DataParallel(*a, compile=False):
        own, kept = copy.deepcopy(model), []
        with own[1].register_forward_hook(lambda _, args, y, kept=kept: kept.append(y.sum())):
            parallel = wrap(nn.Sequential(own, nn.Tanh()), [0, 1])
            parallel(x)
        with torch.no_grad():
            parallel.eval()(x)
        sum(loss.cpu() for loss in kept).backward()
        gradients.append(own[0].bias.grad)
    assert_close(*gradients)


@pytest.mark.parametrize("options", [False, {"backend": "aot_eager"}])
def test_a_plain_training_loop_keeps_one_set_of_replicas(options):
    model = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.BatchNorm1d(WIDTH), Tied()).cuda()
    parallel = crosswire.DataParallel(model, [0, 1], compile=options)
    seen = set()
    replicate = parallel.replicate
    parallel.replicate = lambda *a: [seen.add(one) or one for one in replicate(*a)]
    for step in range(6):
        with torch.no_grad() if step == 3 else contextlib.nullcontext():
            loss = parallel(torch.randn(4, WIDTH, device="cuda")).sum()
        if loss.requires_grad:
            loss.backward()
    assert len(seen) == 2


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("options", [{"mode": "reduce-overhead"}, {"backend": "cudagraphs"}])
def test_a_module_that_was_compiled_with_cuda_graphs_is_refused_at_once(options, in_place):
    layer = nn.Linear(2, 2).cuda()
    crosswire.DataParallel(torch.compile(layer), [0, 1])
    model = nn.Sequential(
        layer.compile(**options) or layer if in_place else torch.compile(layer, **options)
    )
    with pytest.raises(ValueError, match="but 0 was compiled with them"):
        crosswire.DataParallel(model, [0, 1])

"""Captured training steps, against the same wrapper with no capture."""

import collections
import contextlib
import copy
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import crosswire
import pytest
import torch
from torch import nn
from torch.testing import assert_close

EAGER = {"backend": "eager"}


def nodes_of(output):
    pending, seen = [output.grad_fn], set()
    while pending:
        if (node := pending.pop()) is not None and node not in seen:
            seen.add(node)
            pending += [following for following, _ in node.next_functions]
    return seen


def replays_in(output):
    return sum(node.name() == "crosswire::CapturedBackward" for node in nodes_of(output))


def train(model, options=EAGER, rows=(6,) * 5, around=contextlib.nullcontext):
    """Holds the two to the same results, and returns the replays of each step."""
    histories, replays = [], []
    for capture in False, True:
        torch._dynamo.reset()
        torch.manual_seed(0)
        own = copy.deepcopy(model).cuda()
        parallel = crosswire.DataParallel(own, [0, 1], compile=options, capture=capture)
        optimiser = torch.optim.SGD(own.parameters(), lr=0.1)
        histories.append(history := [])
        for count in rows:
            with around():
                y = parallel(torch.randn(count, 4, device="cuda"))
            replays.append(replays_in(y))
            y.float().sin().mean().backward()
            history.append((y.detach(), [p.grad for p in own.parameters()]))
            optimiser.step()
            optimiser.zero_grad()
        history.append(own.state_dict())
    assert_close(*histories)
    return replays[len(rows) :]


class Layer(nn.Linear):
    def __init__(self, after):
        super().__init__(4, 4)
        self.after = after

    def forward(self, x):
        return self.after(super().forward(x))


@pytest.mark.parametrize("options", [EAGER, True], ids=["eager", "inductor"])
def test_a_loop_is_replayed_from_its_third_step(options):
    model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Linear(8, 2))
    assert train(model, options) == [0, 0, 2, 2, 2]


def test_asking_for_inductor_s_cuda_graphs_gets_these():
    parallel = crosswire.DataParallel(
        nn.Linear(4, 2).cuda(), [0, 1], compile={"mode": "reduce-overhead"}
    )
    for _ in range(3):
        (y := parallel(torch.ones(6, 4, device="cuda"))).sum().backward()
    assert replays_in(y) == 2


def test_a_short_batch_does_not_end_the_replays():
    replays = train(Layer(torch.tanh), rows=[8, 8, 8, 4, 8, 8, 8, 4, 8])
    assert replays[2:4] == [2, 0] and replays[-3:] == [2, 0, 2]


def test_autocast_is_captured():
    model = nn.Sequential(nn.Linear(4, 4), nn.Tanh(), nn.Linear(4, 4))
    assert train(model, around=lambda: torch.autocast("cuda", torch.bfloat16))[-1] == 2


def test_python_s_side_effects_go_on():
    calls = []

    @torch.compiler.disable
    def count():
        calls.append(1)

    assert train(Layer(lambda y: (count(), y.tanh())[1]))[-1] >= 2
    assert len(calls) == 2 * 2 * 5  # Wrappers, replicas and steps.


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        (lambda y: y + torch.ones(4).to(y.device), "on the CPU"),
        (lambda y: y @ torch.linalg.inv(y.T @ y + torch.eye(4, device=y.device)), "captur"),
    ],
    ids=["host", "waits"],
)
def test_what_cannot_be_captured_runs_as_it_is(after, reason):
    with pytest.warns(UserWarning, match=f"without CUDA graphs.*{reason}"):
        assert train(Layer(after)) == [0] * 5
    # A capture that failed must leave the generator and the allocator usable.
    torch.cuda.empty_cache()
    assert train(Layer(nn.Dropout()))[-1] == 2


def test_a_write_to_the_input_is_not_lost():
    class Doubles(nn.Linear):
        def forward(self, x):
            return super().forward(x.mul_(2))

    parallel = crosswire.DataParallel(Doubles(4, 2).cuda(), [0], compile=EAGER, capture=True)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        for x in [torch.ones(2, 4, device="cuda") for _ in range(5)]:
            parallel(x).sum().backward()
            assert_close(x, torch.full_like(x, 2))
    assert sum("it writes to" in str(one.message) for one in said) == 1


def last_stage_of(output):
    stages = {node for node in nodes_of(output) if node.name() == "crosswire::CapturedStage"}
    return next(one for one in stages if stages.isdisjoint(dict(one.next_functions)))


def in_four_stages(options, capture):
    """A wrapper with a bucket for each layer, after three steps, and its module and input."""
    torch._dynamo.reset()
    layers = [layer for _ in range(4) for layer in (nn.Linear(4, 4), nn.Tanh())]
    model, x = nn.Sequential(*layers).cuda(), torch.randn(6, 4, device="cuda")
    layer = 20 * 4 / 2**20
    parallel = crosswire.DataParallel(model, [0, 1], None, 0, options, capture, layer)
    for _ in range(3):
        parallel(x).sum().backward()
    return parallel, model, x


@pytest.mark.parametrize(
    ("capture", "work"), [(False, "TanhBackward0"), (True, "crosswire::CapturedStage")]
)
def test_gradients_leave_before_the_backward_pass_ends(capture, work):
    parallel, model, x = in_four_stages(EAGER, capture)
    expected = torch.autograd.grad(model(x).sum(), list(model.parameters()))
    loss = parallel(x).sum()
    marks, threads = {"crosswire::PackGradients": "p", work: "w"}, collections.defaultdict(list)
    for node in nodes_of(loss):
        if mark := marks.get(node.name()):
            node.register_prehook(lambda _, mark=mark: threads[threading.get_ident()].append(mark))
    assert_close(torch.autograd.grad(loss, list(model.parameters())), expected)
    (order,) = ["".join(seen) for seen in threads.values() if "p" in seen]
    assert order.endswith("pwpwpwp")


@pytest.mark.parametrize("options", [EAGER, True], ids=["eager", "inductor"])
def test_a_backward_pass_may_come_between_the_stages_of_another(options):
    parallel, model, x = in_four_stages(options, capture=True)

    def gradients(loss):
        return torch.autograd.grad(loss, list(model.parameters()), retain_graph=True)

    y = parallel(x)
    waiting, inner = [y.exp().sum()], []
    last = last_stage_of(y)
    last.register_prehook(lambda _: inner.extend(gradients(waiting.pop())) if waiting else None)
    assert_close(gradients(y.sin().sum()), gradients(model(x).sin().sum()))
    assert_close(inner, gradients(model(x).exp().sum()))


def test_threads_may_run_backward_passes_through_one_step():
    parallel, model, x = in_four_stages(EAGER, capture=True)

    def gradients(y, power):
        loss = y.pow(power).sum()
        # Otherwise one thread of autograd's runs a pass's stages back to back.
        with torch.autograd.set_multithreading_enabled(False):
            return torch.autograd.grad(loss, list(model.parameters()), retain_graph=True)

    y, powers, meeting = parallel(x), [1, 2], threading.Barrier(2, timeout=60)

    def meet(_):
        meeting.wait()

    last = last_stage_of(y)
    last.register_prehook(meet)
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(lambda power: gradients(y, power), powers))
    assert_close(found, [gradients(model(x), power) for power in powers])


def test_capture_needs_a_compiler():
    with pytest.raises(ValueError, match="expected compile with capture"):
        crosswire.DataParallel(nn.Linear(4, 2), compile=False, capture=True)

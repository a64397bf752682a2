"""The probes on real PyTorch: what must be found, and what must never be."""

import pytest

from driver import marked_line, run_mine, write_case

PRELUDE = """
import functools, threading, torch
from torch import nn

def under_each_device(function, *arguments, reset=False, **options):
    results = []
    for index in 0, 1:
        if reset:
            torch._dynamo.reset()
        with torch.cuda.device(index):
            results.append(torch.compile(function, **options)(*arguments))
    return results
"""

CORRECT = {
    "explicit-index": """
results = under_each_device(lambda: torch.randn(2, device="cuda:0"), reset=True)
assert [r.device.index for r in results] == [0, 0]
""",
    "aot-eager": """
results = under_each_device(lambda: torch.ones(2, device="cuda") * 2, reset=True, backend="eager")
results += under_each_device(lambda: torch.randn(2, device="cuda"), backend="aot_eager", reset=True)
assert [r.device.index for r in results] == [0, 1, 0, 1]
""",
    "moved-on": """
def f(x):
    made = torch.ones(2, device="cuda")
    return made.to("cuda:0"), made.to(x), made.to(x.device) + x, made.cpu(), made.cuda(0)
for results in under_each_device(f, torch.ones(2, device="cuda:0"), backend="eager"):
    assert [r.device.index for r in results] == [0, 0, 0, None, 0]
""",
    "switches-inside": """
def f():
    with torch.cuda.device(0):
        return torch.ones(2, device="cuda") + 1
assert [r.device.index for r in under_each_device(f, backend="eager")] == [0, 0]
""",
    "work-that-follows": """
under_each_device(lambda: torch.randn(2, device="cuda").cpu(), reset=True)
under_each_device(lambda: torch.randn(2, device="cuda:0").cpu())
""",
    "failed-copy": """
try:
    torch.ones(2, device="cuda:0").copy_(torch.ones(3, device="cuda:1"))
except RuntimeError as error:
    assert "size" in str(error)
""",
    "in-time": """
import os
torch.cuda.device_count()
os.environ["CUDA_VISIBLE_DEVICES"] = "1"
assert torch.ones(1, device="cuda").item() == torch.cuda.device_count() == 1
""",
    "harmless-alias": """
class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.call = self.double
    def double(self, x):
        return x * 2
    def forward(self, x):
        return self.call(x)
assert nn.DataParallel(Scaled())(torch.ones(2, device="cuda")).tolist() == [2, 2]
""",
}

WRONG = {
    "uncaught": """
stray = torch.ones(2, device="cuda:1") * 2  # made
torch.ones(2, device="cuda:0") + stray[:]  # used
""",
    "caught": """
try:
    torch.ones(2, 2, device="cuda:0") @ torch.ones(2, 2, device="cuda:1")
except RuntimeError:
    pass
""",
    "caught-then-fails": """
try:
    torch.ones(2, device="cuda:0") + torch.ones(2, device="cuda:1")
except RuntimeError:
    pass
raise ValueError("something else, about cuda:1")
""",
    "in-replica": """
class Shifted(nn.Module):
    def __init__(self):
        super().__init__()
        self.shift = torch.ones(1, device="cuda:0")  # made
    def forward(self, x):
        return self.shift + x
nn.DataParallel(Shifted())(torch.ones(2, device="cuda"))
""",
    "in-backward": """
class Leaks(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2
    @staticmethod
    def backward(ctx, gradient):
        return gradient * torch.ones(1, device="cuda:0")  # used
Leaks.apply(torch.ones(1, device="cuda:1", requires_grad=True)).backward()
""",
    "in-tracing": """
torch.compile(lambda a, b: a + b)(torch.ones(2, device="cuda:0"), torch.ones(2, device="cuda:1"))
""",
    "unused-alias": """
model = nn.Linear(1, 1).cuda()
model.spare = functools.partial(model.forward)
nn.DataParallel(model)(torch.ones(2, 1, device="cuda"))
""",
    "raw-byte-indices": """
f = torch.compile(lambda x: x + 1, backend="eager")
for index in 9, 10:  # A tab and a newline, in PyTorch's message.
    f(torch.ones(1, device=index))
""",
    "silent": """
under_each_device(lambda: torch.randn(2, device="cuda").abs())  # made
""",
    "silent-work": """
under_each_device(lambda: torch.randn(2, device="cuda").cpu())  # made
""",
    "in-a-module": """
class Noise(nn.Module):
    def forward(self):
        return nn.functional.relu(torch.randn(2, device="cuda"))  # made
under_each_device(nn.Sequential(Noise())[0].__call__)
""",
    "in-pytorchs-module": """
f = torch.compile(nn.ReLU(), backend="eager")
for index in 0, 1:
    f(torch.ones(1, device=index))  # used
""",
    "caught-often": """
a, b = torch.ones(2, device="cuda:0"), torch.ones(2, device="cuda:1")
for _ in range(1000):
    try:
        a + b
    except RuntimeError:
        pass
""",
    "too-late": """
import os
torch.cuda.is_available()
os.environ["CUDA_VISIBLE_DEVICES"] = "1"  # made
assert torch.ones(1, device="cuda:1").item() == 1
""",
    "fake-tensors": """
from torch._subclasses.fake_tensor import FakeTensorMode
for index in 0, 1:
    with torch.cuda.device(index), FakeTensorMode():
        assert torch.zeros(4, device="cuda").device.index == index
""",
    "fake-breaks-tracing": """
for index in 0, 1:
    with torch.cuda.device(index):
        f = torch.compile(lambda x: x + torch.ones(2, device="cuda"), backend="eager")
        f(torch.ones(2, device=index))
""",
    "unrelated-failure": """
from torch._subclasses.fake_tensor import FakeTensorMode
for index in 0, 1:
    with torch.cuda.device(index), FakeTensorMode():
        torch.zeros(4, device="cuda")
assert False
""",
    "rerun-crashes": """
import os
from torch._subclasses.fake_tensor import FakeTensorMode
for index in 0, 1:
    with torch.cuda.device(index), FakeTensorMode():
        made = torch.zeros(4, device="cuda")
if made.device.index == 1:
    os.abort()
""",
    "probe-misfit": """
import crosswire_site.compat
del crosswire_site.compat.guard_checker  # As if the release had changed.
assert torch.compile(lambda x: x + 1, backend="eager")(torch.ones(1, device="cuda:1")).item() == 2
""",
}

EMPTY_CACHES = """
from torch._dynamo.utils import counters
torch.compile(lambda: torch.tensor([1], device="cuda:0"))()
assert counters["inductor"]["fxgraph_cache_miss"] == 1, counters
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("findings")


@pytest.fixture(scope="module")
def run(folder):
    twins = {"a-empty-caches": EMPTY_CACHES, "z-empty-caches": EMPTY_CACHES}
    for name, body in (CORRECT | WRONG | twins).items():
        write_case(folder, name, PRELUDE + body)
    write_case(folder, "allowed", PRELUDE + WRONG["silent"], 'allow_findings = ["guard-missing"]')
    return run_mine(folder, "--count", 11)


def has(finding, **facts):
    return {name: finding.get(name) for name in facts} == facts


@pytest.mark.parametrize("name", CORRECT)
def test_correct_code_has_no_finding(run, name):
    assert (run[name]["verdict"], run[name]["findings"]) == ("pass", []), run[name]


def test_each_case_starts_with_empty_caches(run):
    assert [run[f"{letter}-empty-caches"]["message"] for letter in "az"] == [None, None]


def test_a_cross_device_operator_names_both_lines(run, folder):
    (finding,) = run.findings("uncaught")
    assert has(finding, kind="cross-device-op", operator="aten::add.Tensor", argument="other")
    assert has(finding, expected="cuda:0", actual="cuda:1", replica=None)
    assert finding["made_at"] == marked_line(folder, "uncaught", "# made")
    assert finding["location"] == marked_line(folder, "uncaught", "# used")


def test_a_caught_one_is_a_note(run):
    (finding,) = run["caught"]["findings"]
    assert run["caught"]["verdict"] == "pass"
    assert has(finding, severity="note", operator="aten::mm", argument="mat2")


def test_a_caught_one_is_not_blamed_for_a_later_failure(run):
    (finding,) = run["caught-then-fails"]["findings"]
    assert (run["caught-then-fails"]["verdict"], finding["severity"]) == ("fail", "note")


def test_in_a_replica_the_stray_tensor_is_the_one_off_its_device(run, folder):
    (finding,) = run.findings("in-replica")
    assert has(finding, replica=1, argument="self", expected="cuda:1", actual="cuda:0")
    assert finding["made_at"] == marked_line(folder, "in-replica", "# made")


def test_autograds_threads_are_watched(run, folder):
    (finding,) = run.findings("in-backward")
    assert finding["location"] == marked_line(folder, "in-backward", "# used")


def test_tracing_is_watched(run):
    (finding,) = run.findings("in-tracing")
    assert has(finding, kind="cross-device-op", expected="cuda:0", actual="cuda:1")


def test_an_alias_that_is_never_called_is_a_note(run):
    (finding,) = run["unused-alias"]["findings"]
    assert has(finding, kind="replica-aliases-original", severity="note", attribute="spare")


def test_a_failed_guard_has_numbers_not_bytes(run):
    (finding,) = run["raw-byte-indices"]["findings"]
    assert has(finding, kind="guard-failed", source="L['x']", expected="cuda:9", actual="cuda:10")


def test_a_wrong_result_is_found_though_nothing_asserts_it(run, folder):
    (finding,) = run.findings("silent")
    assert has(finding, kind="guard-missing", expected="cuda:1", actual="cuda:0")
    assert finding["location"] == marked_line(folder, "silent", "# made")
    assert "GRAD_MODE" in finding["guards_passed"]
    assert (run["silent"]["verdict"], run["allowed"]["verdict"]) == ("fail", "pass")


@pytest.mark.parametrize("name", ["silent-work", "in-a-module"])
def test_a_missing_guard_is_found_at_the_users_line(run, folder, name):
    (finding,) = run.findings(name)
    assert has(finding, kind="guard-missing", location=marked_line(folder, name, "# made"))


def test_a_guard_in_pytorchs_own_module_is_placed_at_its_caller(run, folder):
    (finding,) = run["in-pytorchs-module"]["findings"]
    assert finding["location"] == marked_line(folder, "in-pytorchs-module", "# used")


def test_an_error_that_is_caught_often_is_one_note_with_a_count(run):
    (finding,) = run["caught-often"]["findings"]
    assert has(finding, severity="note", times=1000)


def test_a_list_of_devices_that_came_too_late_is_noted(run, folder):
    (finding,) = run["too-late"]["findings"]
    line = marked_line(folder, "too-late", "# made")
    assert has(finding, kind="visible-devices-ignored", location=line)


@pytest.mark.parametrize("name", ["fake-tensors", "fake-breaks-tracing"])
def test_the_fake_tensor_cache_is_blamed_first_and_confirmed(run, name):
    assert has(run.findings(name)[0], layer="FakeTensorCache", confirmed=True)


def test_a_collision_is_not_confirmed_if_the_failure_stays(run):
    (finding,) = run.findings("unrelated-failure")
    assert has(finding, layer="FakeTensorCache", confirmed=False)


def test_a_rerun_that_crashes_neither_confirms_nor_refutes(run):
    (finding,) = run.findings("rerun-crashes")
    assert finding["confirmed"] is None and "could not be judged" in finding["details"][-1]


def test_a_probe_that_does_not_fit_is_reported_and_is_no_pass(run):
    assert run["probe-misfit"]["verdict"] == "skip"
    assert "guards" in [entry["probe"] for entry in run.report["unattached_probes"]]
    assert "the guards probe could not attach" in run.console

"""One-GPU suites and scripts, moved to device 1. `lib` has each bug, and `mended` is its twin."""

import itertools
import json
import re

import pytest

from driver import check, run_pytest

LIBRARY = """
import functools, torch

def bare_cuda(x):
    return x + torch.ones(2).cuda()  # bare_cuda
    return x + torch.ones(2).to(x.device)  # FIX

def silent(x):
    return x + torch.ones(2, device="cuda").sum().item()  # silent
    return x + torch.ones(2, device=x.device).sum().item()  # FIX

@functools.lru_cache
def _table(size, *key):
    return torch.ones(size, device=_table.device)  # lru

def lru(x):
    _table.device = x.device
    return x + _table(2)  # BUG
    return x + _table(2, x.device)  # FIX

class Masks:
    known = {}

def in_dict(x):
    key = "causal"  # BUG
    key = "causal", x.device  # FIX
    if key not in Masks.known:
        Masks.known[key] = x.new_ones(2)  # in_dict
    return Masks.known[key]

def wrong_sync(x):
    host = x.to("cpu", non_blocking=True)
    torch.cuda.synchronize()  # BUG
    torch.cuda.synchronize(x.device)  # FIX
    return host * 2  # wrong_sync

def copies_what_it_keeps(x):
    return x + Masks.known.setdefault("kept", x.new_ones(2)).to(x.device)

def make(device):
    '''
    >>> make("cuda").sum().item()
    2.0
    >>> bare_cuda(torch.ones(2).cuda()).tolist()
    [2.0, 2.0]
    '''
    return torch.ones(2, device=device)

def make_with(options):
    return make(**options)

def make_on_each(devices):
    return [make(device) for device in devices]

def on_a_device_of_its_own():
    return torch.ones(2).cuda()

class Trainer:
    def __init__(self, device=None):
        self.device = torch.device(device or "cuda")
        self.device = torch.device(self.device.type)  # BUG
        self.device = torch.device(self.device)  # FIX

    def fit(self, x):
        return x.to(self.device)  # trainer

def best_device():
    return "cuda" if torch.cuda.is_available() else "cpu"
"""

SUITE = """
import unittest, pytest, torch
import LIB as lib

DEVICE = lib.best_device()
KEPT = torch.ones(2, device="cuda")
runs, made = [], []

@pytest.fixture(scope="module")
def shared():
    made.append(x := lib.make(DEVICE))
    yield x
    made.remove(next(one for one in made if one is x))

@pytest.mark.parametrize("device", ["cpu", "cuda", "cuda:0", 0, torch.device("cuda")])
def test_bare_cuda(device):
    if device != "cpu":
        lib.bare_cuda(torch.ones(2).to(device))

def test_silent(shared): torch.cuda.manual_seed(0), lib.silent(shared)
def test_lru(shared): lib.lru(shared)
def test_in_dict(): assert lib.in_dict(lib.make(device=DEVICE)).sum() == 2
def test_wrong_sync(): lib.wrong_sync(torch.ones(2).cuda())

def test_right(shared):
    assert shared.device.type == DEVICE and len(made) <= 2
    with torch.autocast("cuda"):
        lib.copies_what_it_keeps(shared + lib.make_with({"device": DEVICE}))

class Old(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.x = torch.ones(2, device=torch.device("cuda", 0))
    def test_first(self): self.assertEqual((self.x + lib.make("cuda")).device.type, "cuda")
    def test_second(self): lib.bare_cuda(self.x)

def test_a_list(): lib.make_on_each(["cpu", DEVICE])
def test_compiled():
    torch.compile(lambda x: torch.add(x, x), backend="eager", fullgraph=True)(lib.make(DEVICE))

def test_captured():
    x = lib.make(DEVICE)
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        lib.make(x.device)

class TestUnderADefault:
    @pytest.fixture(scope="class", autouse=True)
    def default(self):
        torch.set_default_device("cuda:0")
        yield
        torch.set_default_device(None)

    @pytest.mark.parametrize("time", [1, 2])
    def test_it(self, time): lib.make(None)

def test_gives_no_device(): assert lib.on_a_device_of_its_own().device == torch.device("cuda:0")
def test_tells_a_trainer(shared): lib.Trainer(DEVICE).fit(shared)
def test_tells_it_a_tensors_device(shared): lib.Trainer(shared.device).fit(shared)
def test_lets_a_trainer_choose(shared): lib.Trainer().fit(shared)
def test_asserts_on_zero(): assert lib.make("cuda").get_device() == 0
def test_keeps_a_tensor(): KEPT + lib.make("cuda") + lib.make(KEPT.device)
def test_runs_once():
    runs.append(lib.make("cuda"))
    assert len(runs) == 1

def test_meets_the_cpu():
    stray = torch.ones(2)  # stray
    lib.make("cuda") + stray
"""


def write_project(folder, name):
    lines = LIBRARY.splitlines()
    if name == "mended":
        dropped = [a for a, b in itertools.pairwise(lines) if "# FIX" in b]
    else:
        dropped = [line for line in lines if "# FIX" in line]
    (folder / f"{name}.py").write_text("\n".join(one for one in lines if one not in dropped))
    (folder / "test_it.py").write_text(SUITE.replace("LIB", name))
    return folder


def line_of(path, marker):
    lines = path.read_text().splitlines()
    (number,) = [n for n, line in enumerate(lines, 1) if line.endswith(f"# {marker}")]
    return f"{path}:{number}"


def shift(folder, *arguments):
    done = run_pytest(folder, "--crosswire-shift", "--crosswire-json=bugs.json", *arguments)
    assert (folder / "bugs.json").exists(), done.stdout + done.stderr
    return done, json.loads((folder / "bugs.json").read_text())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("shift").resolve(), "lib")


@pytest.fixture(scope="module")
def faulty(folder):
    return shift(folder, "--doctest-modules", "test_it.py", "lib.py")


def test_each_bug_is_found_once_at_its_line(folder, faulty):
    done, report = faulty
    found = {bug["finding"]["location"]: (bug["kind"], bug["tests"]) for bug in report["bugs"]}
    assert found == {
        line_of(folder / "lib.py", "bare_cuda"): ("stray-memory", 6),
        line_of(folder / "lib.py", "silent"): ("stray-memory", 1),
        line_of(folder / "lib.py", "trainer"): ("stray-memory", 2),
        line_of(folder / "lib.py", "lru"): ("cache-key-collision", 1),
        line_of(folder / "lib.py", "in_dict"): ("cache-key-collision", 1),
        line_of(folder / "lib.py", "wrong_sync"): ("stream-race", 1),
    }, done.stdout
    assert done.returncode == 1
    assert "rerun: pytest --crosswire-shift test_it.py::test_silent" in done.stdout


def test_a_cache_is_named_with_its_key(faulty):
    caches = [bug["finding"] for bug in faulty[1]["bugs"] if bug["finding"].get("layer") == "user"]
    assert sorted((one["holder"], one["key"]) for one in caches) == [
        ("lib.Masks.known", "'causal'"),
        ("lib._table", "2"),
    ]


def test_a_test_that_cannot_move_keeps_its_outcome_and_is_counted(faulty):
    done, report = faulty
    failed = set(re.findall(r"^FAILED \S*::(\w+)", done.stdout, re.MULTILINE))
    assert not failed & {
        "test_asserts_on_zero",
        "test_gives_no_device",
        "test_keeps_a_tensor",
        "test_lets_a_trainer_choose",
        "test_runs_once",
    }
    assert (report["shifted"], sum(report["not_shifted"].values())) == (19, 6), report


def test_a_cpu_tensor_among_a_gpus_has_the_line_that_made_it(folder, faulty):
    made_at = line_of(folder / "test_it.py", "stray")
    assert f"the stray tensor was made at {made_at}" in faulty[0].stdout


def test_the_mended_library_passes_under_xdist(tmp_path):
    done, report = shift(write_project(tmp_path, "mended"), "-n", "2", "-k", "not cpu")
    assert (done.returncode, report["bugs"], report["shifted"]) == (0, [], 18), done.stdout


def test_a_baseline_excuses_its_own_bugs_wherever_their_lines_have_moved(faulty, tmp_path):
    known = [bug for bug in faulty[1]["bugs"] if bug["kind"] != "stream-race"]
    (tmp_path / "old.json").write_text(json.dumps(faulty[1] | {"bugs": known}))
    library = write_project(tmp_path, "lib") / "lib.py"
    library.write_text("\n\n" + library.read_text())
    done, _ = shift(tmp_path, "--crosswire-baseline=old.json", "-k", "not cpu")
    assert re.findall(r"^FAILED \S*::(\w+)", done.stdout, re.MULTILINE) == ["test_wrong_sync"]


def test_a_suite_in_which_nothing_moved_is_no_pass(tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it(): pass")
    assert shift(tmp_path)[0].returncode == 125


@pytest.mark.parametrize(
    ("name", "options", "body", "status", "severities"),
    [
        ("lib", ["--shift"], "lib.silent(torch.ones(2).cuda())", 1, ["error"]),
        ("mended", ["--shift"], "lib.silent(torch.ones(2).cuda())", 0, []),
        ("lib", ["--shift"], "assert lib.make('cuda').get_device() == 0", 125, []),
        ("lib", [], "lib.silent(torch.ones(2, device=1))", 0, ["note"]),
    ],
)
def test_a_script(tmp_path, name, options, body, status, severities):
    write_project(tmp_path, name)
    (tmp_path / "s.py").write_text(f"import torch, {name} as lib\n{body}\n")
    outcome = check(tmp_path, *options, "s.py")
    strays = [one for one in outcome["s.py"]["findings"] if one["kind"] == "stray-memory"]
    assert (outcome.status, [one["severity"] for one in strays]) == (status, severities), outcome

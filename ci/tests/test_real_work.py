"""Real libraries, unmodified, under `check`. Their dependencies are installed on first use."""

import re

import pytest

from driver import ROOT, check, crosswire

PROGRAMS = ROOT / "ci/tests/programs"
TORCHRUN = [
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr",
    "127.0.0.1",
    "--nproc-per-node",
    "2",
]


def passes(folder, *arguments):
    outcome = check(folder, "--devices", "emulated", *arguments, python=())
    (result,) = outcome.report["results"]
    assert (outcome.status, outcome.findings(result["case"])) == (0, []), result["output"]
    return result


@pytest.mark.parametrize("count", [pytest.param(2, marks=pytest.mark.slow), 4])
@pytest.mark.parametrize("program", ["vision_models", "split_model", "gp_regression"])
def test_a_library_uses_every_device(tmp_path, program, count):
    result = passes(tmp_path, "--count", count, PROGRAMS / f"{program}.py")
    assert len(result["devices_used"]) == count


@pytest.mark.parametrize("count", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_torchrun_gives_each_rank_its_device(tmp_path, count):
    result = passes(tmp_path, "--count", count, *TORCHRUN, PROGRAMS / "two_ranks.py")
    assert result["devices_used"] == ["cuda:0", "cuda:1"]


@pytest.mark.parametrize("count", [2, pytest.param(4, marks=pytest.mark.slow)])
def test_each_way_to_train_over_nccl_equals_one_process(tmp_path, count):
    result = passes(tmp_path, *TORCHRUN[:-1], count, PROGRAMS / "parallel_training.py")
    assert (result["output"].count("agrees: "), len(result["ranks"])) == (12, count)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("name", ["accelerate", "trainer", "lightning-ddp", "lightning-fsdp"])
def test_a_framework_trains_on_every_rank(tmp_path, name, count):
    result = passes(tmp_path, "--count", count, PROGRAMS / "frameworks.py", name)
    assert (f"agrees: {name}" in result["output"], len(result["ranks"])) == (True, count)


@pytest.mark.slow
def test_pytorchs_own_suite_for_nccl_passes_with_one_true_race(tmp_path):
    program = PROGRAMS / "pytorch_distributed.py"
    outcome = check(tmp_path, "--devices", "emulated", program, python=())
    (result,) = outcome.report["results"]
    total, summary = re.search(r"Ran (\d+) tests.*\n\n(.*)", result["output"]).groups()
    counts = {name: int(number) for name, number in re.findall(r"(\w+)=(\d+)", summary)}
    ran = int(total) - counts.pop("skipped")
    assert ran > 140 and sum(counts.values()) <= 0.05 * ran, summary
    # As in the case ranks/buffer-hook.
    races = [one for one in outcome.findings(result["case"]) if one["kind"] == "stream-race"]
    pairs = {(one["earlier"]["operator"], one["later"]["operator"]) for one in races}
    assert pairs == {("all_reduce", "aten::add_")}


FORGETFUL_OPTIMISER = """# /// script
# dependencies = ["torch", "expecttest"]
# ///
import runpy, sys, torch
from torch.optim.optimizer import register_optimizer_step_pre_hook
register_optimizer_step_pre_hook(lambda *_: torch.ones(1).cuda().item() and None)
runpy.run_path(sys.argv.pop(1))
"""


@pytest.mark.parametrize("entry", ["optimiser/SGD", "ddp/nn.Linear", "fsdp/nn.Linear"])
def test_a_hunt_of_the_tables_passes_unless_the_optimiser_forgets_the_device(tmp_path, entry):
    done = crosswire("hunt", "--tables", entry, "--devices", "emulated")
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout + done.stderr
    (tmp_path / "s.py").write_text(FORGETFUL_OPTIMISER)
    tables = ROOT / "harness/hunt/tables.py", entry
    outcome = check(tmp_path, "--devices", "emulated", "s.py", *tables, python=())
    assert outcome.status == 1
    assert f"{entry} (apart): AssertionError: it used memory of cuda:0" in outcome.console


def test_work_that_overlaps_rightly_has_no_race(tmp_path):
    assert passes(tmp_path, PROGRAMS / "overlapped_work.py")["devices_used"] == ["cuda:0", "cuda:1"]


@pytest.mark.slow
def test_timms_prefetcher_raced_until_1_0_30(tmp_path):
    program = (PROGRAMS / "overlapped_work.py").read_text()
    (tmp_path / "old.py").write_text(program.replace("==1.0.32", "==1.0.29"))
    (race,) = check(tmp_path, "--devices", "emulated", "old.py", python=()).findings("old.py")
    assert (race["reused"], "timm/data/loader.py:" in race["location"]) == (True, True)


JITERATOR = "unary", "binary", "4inputs_with_extra_args", "binary_return_by_ref", "2inputs_2outputs"
GAPS = {"sparse.mm.reduce", *(f"jiterator_{name}" for name in JITERATOR)}
ATTENTION = {f"torch.ops.aten._{kind}_attention_forward" for kind in ("flash", "efficient")}


@pytest.mark.parametrize(
    ("dtype", "gaps", "other_values"),
    [
        # That sample reads outside its tensor, where the CPU's copy has nothing.
        (
            "float32",
            GAPS | {"linalg.lu", "linalg.lu_factor", "linalg.lu_factor_ex"},
            {"as_strided.partial_views"},
        ),
        pytest.param("float16", GAPS | ATTENTION, set(), marks=pytest.mark.slow),
    ],
)
def test_only_these_operators_differ_from_the_cpu(tmp_path, dtype, gaps, other_values):
    output = passes(tmp_path, PROGRAMS / "operator_samples.py", 10, dtype)["output"]
    errors = dict(re.findall(r"^([\w.]+): (\w+Error: .*)", output, re.MULTILINE))
    assert {name for name, error in errors.items() if "provider lacks" in error} == gaps
    assert errors.keys() - gaps == other_values
    assert int(re.search(r"(\d+) of \d+ agree", output)[1]) > 500


def test_dtypes_that_only_the_cpu_has_are_refused(tmp_path):
    output = passes(tmp_path, PROGRAMS / "refused_types.py")["output"]
    # These ran on a GPU too, whatever PyTorch's database says.
    on_a_gpu = {"torch._scaled_mm", "torch._scaled_mm_v2", "norm", "norm.inf"}
    assert set(re.findall(r"^ran: (\S+)", output, re.MULTILINE)) == on_a_gpu


def rows_of(table):
    return {tuple(row[:2]): row[2:] for row in map(str.split, table.read_text().splitlines())}


def test_mixing_devices_raises_where_it_did_on_a_gpu(tmp_path):
    # Every mixed call that raises is one that the program catches, and so no error.
    passes(tmp_path, "--once", PROGRAMS / "mixed_devices.py", tmp_path / "table.tsv")
    measured = rows_of(ROOT / "fixtures/emulated/mixed_devices.tsv")
    emulated = rows_of(tmp_path / "table.tsv")
    shared = measured.keys() & emulated.keys()
    assert {key: emulated[key] for key in shared} == {key: measured[key] for key in shared}
    assert len(shared) >= 520


def test_a_dependency_that_cannot_be_installed_judges_nothing(tmp_path):
    (tmp_path / "s.py").write_text('# /// script\n# dependencies = ["--not-an-option"]\n# ///\n')
    outcome = check(tmp_path, "--devices", "emulated", "s.py", python=())
    assert (outcome.status, "Invalid requirement" in outcome["s.py"]["message"]) == (125, True)


@pytest.mark.slow
def test_inductor_compiles_whole_models(tmp_path):
    assert passes(tmp_path, PROGRAMS / "vision_models.py", "compile")["graphs"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 4])
def test_tiatoolbox_shows_report_000(tmp_path, count):
    program = PROGRAMS / "tiatoolbox_features.py"
    outcome = check(tmp_path, "--devices", "emulated", "--count", count, program, python=())
    assert (outcome.status, outcome.report["torch"][:5]) == (1, "2.3.1")
    assert outcome.findings(str(program))[0]["kind"] == "replica-aliases-original"


@pytest.mark.parametrize(
    "ways",
    [
        ["llama", "reduce-overhead", "own-kernel", "flex-attention"],
        pytest.param(["resnet", "vit", "max-autotune"], marks=pytest.mark.slow),
    ],
)
def test_the_triton_that_inductor_generates_equals_eager_mode(tmp_path, ways):
    output = passes(tmp_path, PROGRAMS / "compiled_training.py", *ways)["output"]
    assert re.findall(r"^agrees: (.*)", output, re.MULTILINE) == ways

"""The founding reports, on the releases that have them and on those that fixed them."""

import pytest

from driver import run


def only_cause(outcome, case):
    assert outcome[case]["verdict"] == "known", outcome[case]
    (finding,) = outcome.findings(case)
    return finding


def test_2_6_0_has_the_cache_key_bug(tmp_path):
    outcome = run(tmp_path, "cache/no-input-graph", "cache/constant-graph", "--torch", "2.6.0")
    cause = only_cause(outcome, "cache/no-input-graph")
    assert (cause["kind"], cause["layer"]) == ("cache-key-collision", "FXGraphCache")
    assert (cause["expected"], cause["actual"], cause["confirmed"]) == ("cuda:1", "cuda:0", True)
    assert only_cause(outcome, "cache/constant-graph")["layer"] == "AOTAutogradCache"


def test_2_7_1_has_fixed_it(tmp_path):
    outcome = run(tmp_path, "cache/no-input-graph", "--torch", "2.7.1", "--strict")
    assert (outcome.status, outcome["cache/no-input-graph"]["findings"]) == (0, [])


@pytest.mark.slow
def test_2_3_1_gives_the_reports_own_convolution_error(tmp_path):
    outcome = run(tmp_path, "replica/compiled-module", "guard/device-index", "--torch", "2.3.1")
    assert outcome.status == 0
    assert (
        "found at least two devices, cuda:1 and cuda:0! (when checking argument for argument "
        "weight in method wrapper_CUDA__cudnn_convolution)"
    ) in outcome["replica/compiled-module"]["message"]
    alias, operator = outcome.findings("replica/compiled-module")
    assert (alias["kind"], alias["attribute"]) == ("replica-aliases-original", "forward")
    assert [
        operator[fact] for fact in ("operator", "argument", "expected", "actual", "replica")
    ] == ["aten::convolution", "weight", "cuda:1", "cuda:0", 1]
    # Here PyTorch's own message ends before the numbers.
    assert outcome["guard/device-index"]["findings"][0]["actual"] == "cuda:1"
    # This release has no AOTAutogradCache, so that probe misses nothing.
    assert outcome.report["unattached_probes"] == []

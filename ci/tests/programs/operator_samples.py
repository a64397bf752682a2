# /// script
# dependencies = ["torch", "expecttest"]
# ///
"""Usage: operator_samples.py SAMPLES [DTYPE]

Runs PyTorch's own samples of its operators on cuda:1, and compares with the CPU.
"""

import itertools
import os
import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("cuda:1")
UNINITIALISED = {"empty", "empty_like", "empty_permuted", "empty_strided"}
UNINITIALISED |= {"new_empty", "new_empty_strided", "resize_", "resize_as_"}


def on_host(value):
    if torch.is_tensor(value):
        return value.cpu()
    return "cpu" if isinstance(value, str | torch.device) and "cuda" in str(value) else value


def compare(op, sample, dtype):
    call = sample.input, sample.args, sample.kwargs
    first, args, kwargs = tree_map(on_host, call)
    actual = op(sample.input, *sample.args, **sample.kwargs)
    for tensor in filter(torch.is_tensor, tree_leaves(actual)):
        asked_for_cpu = "cpu" in str((sample.args, sample.kwargs))
        assert tensor.device == DEVICE or asked_for_cpu, f"a result is on {tensor.device}"
    # The CPU has few 16-bit forms, so those need only run.
    if dtype == torch.float32 and op.name not in UNINITIALISED:
        expected = op(first, *args, **kwargs)
        torch.testing.assert_close(
            tree_map(on_host, actual), expected, equal_nan=True, atol=1e-4, rtol=1e-4
        )


def main(samples, dtype):
    warnings.simplefilter("ignore")
    # Gaps are counted here, among the differences.
    os.environ["CROSSWIRE_COUNTS_ITS_GAPS"] = "1"
    torch.cuda.set_device(DEVICE)
    declared_on = ["cuda", "cpu"] if dtype == torch.float32 else ["cuda"]
    operators = [op for op in op_db if all(op.supports_dtype(dtype, on) for on in declared_on)]
    agreed = 0
    for op in operators:
        try:
            for sample in itertools.islice(op.sample_inputs(str(DEVICE), dtype), samples):
                compare(op, sample, dtype)
            agreed += 1
        except Exception as error:
            print(f"{op.full_name}: {type(error).__name__}: {' '.join(str(error).split())[:170]}")
    print(f"{agreed} of {len(operators)} agree")


main(int(sys.argv[1]), getattr(torch, sys.argv[2] if sys.argv[2:] else "float32"))

# /// script
# dependencies = ["torch", "expecttest"]
# ///
"""Usage: refused_types.py [TABLE]

Tries each of PyTorch's operators on "cuda" with the dtypes that its own database lists for the CPU
alone, and prints those that ran. On a GPU, TABLE gets the kernels that refused, for the emulator.
"""

import collections
import itertools
import pathlib
import re
import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

refused = {}
accepted = set()


class Watch(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        first = next((x for x in tree_leaves(args) if torch.is_tensor(x) and x.is_cuda), None)
        if first is None:
            return operator(*args, **kwargs or {})
        call = operator._schema.name, first.type().rpartition(".")[2].removesuffix("Tensor")
        try:
            result = operator(*args, **kwargs or {})
        except RuntimeError as error:
            if kernel := re.match(r"\"(.+)\" not implemented for '", str(error)):
                refused[call] = kernel[1]
            elif str(error).endswith("Tensor is not supported"):
                refused[call] = call[0].removeprefix("aten::")
            raise
        # Many kernels return early for less.
        if all(x.numel() > 1 for x in tree_leaves(args) if torch.is_tensor(x)):
            accepted.add(call)
        return result


def runs(op, dtype):
    failures = 0
    for sample in itertools.islice(op.sample_inputs("cuda", dtype), 12):
        try:
            with Watch():
                op(sample.input, *sample.args, **sample.kwargs)
        except Exception:
            failures += 1
    return failures == 0


def write_table(path):
    rows = collections.defaultdict(list)
    for (operator, dtype), kernel in sorted(refused.items()):
        if (operator, dtype) not in accepted:
            rows[operator, kernel].append(dtype)
    lines = ["\t".join([*row, " ".join(dtypes)]) + "\n" for row, dtypes in rows.items()]
    path.write_text("".join(lines))


warnings.simplefilter("ignore")
for op in op_db:
    only_on_cpu = sorted(
        set(op.supported_dtypes("cpu")) - set(op.supported_dtypes("cuda")), key=str
    )
    if ran := [str(dtype).removeprefix("torch.") for dtype in only_on_cpu if runs(op, dtype)]:
        print("ran:", op.full_name, *ran)
if sys.argv[1:]:
    write_table(pathlib.Path(sys.argv[1]))

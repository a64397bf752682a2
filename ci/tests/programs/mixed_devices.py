# /// script
# dependencies = ["torch", "expecttest"]
# ///
"""Usage: mixed_devices.py TABLE [JOBS]

Calls PyTorch's own samples of its operators on cuda:0, with one tensor at a time moved to cuda:1
or to the CPU, and writes whether each call raised. A row has the operator, its tensors, and a
letter for each of them: r (raised), a (accepted), g (a provider's gap) or x (crashed).
"""

import itertools
import multiprocessing
import os
import pathlib
import sys
import tempfile
import warnings

import torch
from torch.utils._pytree import tree_flatten, tree_unflatten

SAMPLES = 20
MOST_TENSORS = 6
ELSEWHERE = "cuda:1", "cpu"


def settle():
    torch.cuda.synchronize(0)
    torch.cuda.synchronize(1)


def call(op, leaves, structure, moved=None, device=None):
    def place(position, leaf):
        if not torch.is_tensor(leaf):
            return leaf
        return leaf.to(device) if position == moved else leaf.clone()

    first, args, kwargs = tree_unflatten(
        list(itertools.starmap(place, enumerate(leaves))), structure
    )
    settle()
    try:
        op(first, *args, **kwargs)
        letter, error = "a", ""
    except Exception as raised:
        letter, error = "g" if "provider lacks" in str(raised) else "r", str(raised)
    settle()  # If the call spoiled the context, this ends the process.
    return letter, " ".join(error.split())[:200]


def kind(tensor):
    return "scalar" if tensor.dim() == 0 else "tensor"


def forms(op):
    """The first sample that works for each sequence of kinds of tensor."""
    torch.manual_seed(0)
    seen = set()
    for sample in itertools.islice(op.sample_inputs("cuda:0", torch.float32), SAMPLES):
        leaves, structure = tree_flatten((sample.input, sample.args, sample.kwargs))
        tensors = {
            i: leaf for i, leaf in enumerate(leaves) if torch.is_tensor(leaf) and leaf.is_cuda
        }
        form = ",".join(map(kind, tensors.values()))
        if not 2 <= len(tensors) <= MOST_TENSORS or form in seen:
            continue
        if all(map(torch.numel, tensors.values())) and call(op, leaves, structure)[0] == "a":
            seen.add(form)
            yield form, leaves, structure, list(tensors)


def read(journal):
    entries = [line.split("\t") for line in journal.read_text().splitlines()]
    return {tuple(entry[:4]): entry[4] for entry in entries}


def measure(shard, journal):
    """Each call is entered as a crash first, so that a new process can go on after one."""
    # The import starts CUDA, which the parent must not do.
    from torch.testing._internal.common_methods_invocations import op_db

    operators = [op for op in op_db if op.supports_dtype(torch.float32, "cuda")][shard]
    done = read(journal)
    last = next(reversed(done))[0] if done else operators[0].full_name
    with journal.open("a", buffering=1) as log:
        for op in itertools.dropwhile(lambda op: op.full_name != last, operators):
            for form, leaves, structure, positions in forms(op):
                for device, (number, moved) in itertools.product(ELSEWHERE, enumerate(positions)):
                    key = op.full_name, form, device, str(number)
                    if key not in done:
                        print(*key, "x", sep="\t", file=log)
                        letter, error = call(op, leaves, structure, moved, device)
                        print(*key, letter, error, sep="\t", file=log)


def measure_through_crashes(shard, journal):
    journal.touch()
    while True:
        before = journal.stat().st_size
        child = multiprocessing.Process(target=measure, args=(shard, journal))
        child.start()
        child.join()
        if child.exitcode == 0:
            return
        assert journal.stat().st_size > before, "it crashed outside a mixed call"


def main(table, jobs):
    warnings.simplefilter("ignore")
    multiprocessing.set_start_method("fork")
    os.environ["CROSSWIRE_COUNTS_ITS_GAPS"] = "1"  # Gaps have a letter of their own.
    with tempfile.TemporaryDirectory() as folder:
        journals = [pathlib.Path(folder, str(job)) for job in range(jobs)]
        shards = [
            multiprocessing.Process(
                target=measure_through_crashes, args=(slice(job, None, jobs), path)
            )
            for job, path in enumerate(journals)
        ]
        for shard in shards:
            shard.start()
        for shard in shards:
            shard.join()
        assert not any(shard.exitcode for shard in shards)
        rows = {}
        for journal in journals:
            for (name, form, device, _), letter in read(journal).items():
                rows.setdefault((name, form), dict.fromkeys(ELSEWHERE, ""))[device] += letter
        table.with_suffix(".log").write_text("".join(path.read_text() for path in journals))
    lines = [("operator", "tensors", *ELSEWHERE)]
    lines += [(*key, *letters.values()) for key, letters in sorted(rows.items())]
    table.write_text("".join("\t".join(line) + "\n" for line in lines))


main(pathlib.Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)

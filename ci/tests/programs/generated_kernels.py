"""Usage: generated_kernels.py write|compare TABLE

Runs seeded Triton kernels. On a GPU, `write` keeps their values. `compare` holds them to that:
integers exactly, and floats within rounding.
"""

import hashlib
import pathlib
import random
import sys
import tempfile

import torch
import triton
import triton.language as tl
from triton.language.extra import libdevice

COUNT, SIDE = 320, 16
INTEGERS = "int8", "uint8", "int16", "int32", "int64"
REALS = "float16", "bfloat16", "float32", "float64"
# No divisor is zero and no shift too wide. Only inputs are compared, since rounding could turn a
# comparison of results.
ANY = ["({} + {})", "({} - {})", "({} * {})", "tl.maximum({}, {})", "tl.minimum({}, {})"]
ANY += ["tl.where(a < c, {}, {})", "tl.where(b >= a, {}, {})", "tl.abs({})"]
WHOLE = ["({} & {})", "({} | {})", "({} ^ {})", "(~{})", "({} << ({} & 3))", "({} >> ({} & 3))"]
WHOLE += ["({} // (({} & 15) + 1))", "({} % (({} & 15) + 1))"]
REAL = ["(-{})", "({} / (tl.abs({}) + 1))", "tl.clamp({}, -0.75, 1.25)", "({} * 0.3)"]
FUNCTIONS = [f"tl.{name}(x)" for name in ("exp", "exp2", "sin", "cos", "erf", "sigmoid")]
FUNCTIONS += [f"tl.{name}(tl.abs(x) + 0.5)" for name in ("log", "log2", "sqrt", "rsqrt")]
FUNCTIONS += [f"libdevice.{name}(x)" for name in ("tanh", "expm1", "atan", "asinh", "erfc", "cbrt")]
FUNCTIONS += ["libdevice.pow(tl.abs(x) + 0.5, x)", "libdevice.log1p(tl.abs(x))"]
STEPS = [f"{name}(x * 4)" for name in ("tl.floor", "tl.ceil", "libdevice.rint", "libdevice.trunc")]
START = f"""
    row = tl.arange(0, {SIDE})
    at = row[:, None] * {SIDE} + row[None, :]
    a, b, c = tl.load(x0 + at), tl.load(x1 + at), tl.load(x2 + at)
"""


def expression(chance, name, depth):
    if depth == 0:
        return chance.choice("abc")
    form = chance.choice(ANY + (WHOLE if name in INTEGERS else REAL))
    parts = [expression(chance, name, chance.randrange(depth)) for _ in range(2)]
    return f"{form.format(*parts)}.to(tl.{name})"


def plan(seed):
    """The type of its inputs, that of its result, and lines that leave a block in y."""
    chance = random.Random(seed)
    name, result = chance.choice(INTEGERS + REALS), None
    kind = seed % 10
    if kind == 4:
        name = chance.choice(REALS[2:])
    value = expression(chance, name, 3)
    if kind == 3:
        result = chance.choice(INTEGERS[2:] + REALS)
        lines = [f"y = (a * 9).to(tl.{name}).to(tl.{result})"]
    elif kind == 4:
        lines = ["x = a", f"y = {chance.choice(FUNCTIONS + STEPS)}"]
    elif kind == 5:
        how = chance.choice(["sum", "max", "min", "argmax", "argmin"])
        result = "int32" if how.startswith("arg") else name
        lines = [
            f"y = tl.{how}({'a' if result != name else value}, {seed // 10 % 2})[None, :] + at * 0"
        ]
    elif kind == 6:
        forms = [f"cumsum({value}, 1)", f"cumsum({value}, 0, reverse=True)", "sort(a)", "trans(a)"]
        lines = [f"y = tl.{chance.choice(forms)}"]
    elif kind == 7:
        name, result = chance.choice([(one, "float32") for one in REALS[:3]] + [("int8", "int32")])
        precision = chance.choice(["ieee", "tf32"])
        wide = f"tl.reshape(tl.join({{}}, {{}}), [{SIDE}, {2 * SIDE}])"
        left, right = wide.format("a", "b"), wide.format("c", "a")
        lines = [f"y = tl.dot({left}, tl.trans({right}), input_precision='{precision}')"]
    elif kind == 8:
        how, result = chance.choice(
            [("rand", "float32"), ("randn", "float32"), ("randint", "int32")]
        )
        lines = [f"y = tl.{how}({chance.randrange(2**31)}, at + {chance.randrange(2**20)})"]
    elif kind == 9:
        lines = ["y = a", f"for step in range(1, {chance.randrange(3, 6)}):"]
        lines += [f"    b = tl.load(x1 + at + step, mask=at + step < {SIDE * 2}, other=1)"]
        lines += [f"    y = (y + {expression(chance, name, 1)}).to(tl.{name})"]
    else:
        lines = [f"y = {value}"]
    return name, result or name, lines


def inputs_of(seed, name):
    chance, dtype = random.Random(-seed), getattr(torch, name)
    if name in REALS:
        values = [chance.uniform(-2, 2) for _ in range(3 * SIDE**2)]
    else:
        limits = torch.iinfo(dtype)
        values = [chance.randint(limits.min, limits.max) for _ in range(3 * SIDE**2)]
    return [part.cuda() for part in torch.tensor(values, dtype=dtype).chunk(3)]


def run(seed, folder):
    """Its source, and its result's second row."""
    name, result, lines = plan(seed)
    body = START + "".join(f"    {line}\n" for line in [*lines, "tl.store(out + at, y)"])
    path = folder / f"kernel{seed}.py"
    path.write_text(f"@triton.jit\ndef kernel(out, x0, x1, x2):{body}")
    names = {"triton": triton, "tl": tl, "libdevice": libdevice, "__name__": path.stem}
    exec(compile(path.read_text(), path, "exec"), names)
    out = torch.zeros(SIDE, SIDE, dtype=getattr(torch, result), device="cuda")
    names["kernel"][(1,)](out, *inputs_of(seed, name))
    return f"{name} {result} {'; '.join(lines)}", out[1].cpu()


def agree(ours, theirs, source):
    if not ours.is_floating_point() or "a * 9" in source:
        return torch.equal(ours, theirs)
    # A GPU fuses products into sums, and adds in another order.
    allowed = 8 * torch.finfo(ours.dtype).eps * max(theirs.abs().max().item(), 1)
    return (ours.double() - theirs.double()).abs().max().item() <= allowed


def main(mode, table):
    with tempfile.TemporaryDirectory() as folder:
        results = [run(seed, pathlib.Path(folder)) for seed in range(COUNT)]
    keys = [hashlib.sha256(source.encode()).hexdigest()[:8] for source, _ in results]
    if mode == "write":
        rows = [
            f"{key}\t{values.view(torch.uint8).numpy().tobytes().hex()}\n"
            for key, (_, values) in zip(keys, results, strict=True)
        ]
        table.write_text("".join(["kernel\tits values on a GPU, as bytes\n", *rows]))
        return
    rows = [line.split("\t") for line in table.read_text().splitlines()[1:]]
    assert keys == [key for key, _ in rows], "the kernels have changed; write the table again"
    exact, differences = 0, []
    for (source, ours), (_, text) in zip(results, rows, strict=True):
        theirs = torch.frombuffer(bytearray.fromhex(text), dtype=ours.dtype)
        exact += torch.equal(ours, theirs)
        if not agree(ours, theirs, source):
            differences.append(f"{source}\n  here {ours.tolist()}\n  there {theirs.tolist()}")
    print(f"{COUNT - len(differences)} of {COUNT} agree, {exact} of them in every bit")
    sys.exit("\n".join(differences) or 0)


if __name__ == "__main__":
    main(sys.argv[1], pathlib.Path(sys.argv[2]))

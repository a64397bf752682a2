"""Prints each measurement beside its peer, as a row of a Markdown table."""

import os
import statistics
from collections.abc import Callable

Measure = Callable[[], float]


def stay_on_one_core() -> None:
    """Children too. On a shared machine one core can be half as fast as another for minutes."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def heading() -> None:
    print("| What | Beside | Ours | Peer | Ratio |\n|---|---|---|---|---|", flush=True)


def seconds(value: float) -> str:
    scale, unit = next(pair for pair in ((1, "s"), (1e-3, "ms"), (0, "µs")) if value >= pair[0])
    return f"{value / (scale or 1e-6):.3g} {unit}"


def megabytes(value: float) -> str:
    return f"{value / 1e6:.0f} MB"


def row(
    what: str, peer: str, pairs: list[tuple[float, float]], unit: Callable[[float], str] = seconds
) -> None:
    """Medians. The ratio is the median of each round's, which a slow spell touches less."""
    ours, theirs = (unit(statistics.median(side)) for side in zip(*pairs, strict=True))
    ratio = statistics.median(a / b for a, b in pairs)
    shown = f"{ratio:.2f}x" if ratio > 0.5 else f"1/{1 / ratio:.3g}"
    print(f"| {what} | {peer} | {ours} | {theirs} | {shown} |", flush=True)


def compare(what: str, peer: str, ours: Measure, theirs: Measure, rounds: int) -> None:
    row(what, peer, [(ours(), theirs()) for _ in range(rounds)])

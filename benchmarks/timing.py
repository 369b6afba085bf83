"""Side-by-side timing. Contestants take turns, so that a busy machine slows them alike."""

import time
from collections.abc import Callable, Sequence

from threadpoolctl import threadpool_limits


def race(*contestants: Callable[[], object], rounds: int = 5) -> list[float]:
    """Each contestant's best seconds, on one BLAS thread, after a call to warm it up."""
    best = [float("inf")] * len(contestants)
    with threadpool_limits(1):
        for turn in range(rounds + 1):
            for place, contestant in enumerate(contestants):
                began = time.perf_counter()
                contestant()
                if turn:
                    best[place] = min(best[place], time.perf_counter() - began)
    return best


def repeated(function: Callable[[], object], count: int) -> Callable[[], object]:
    return lambda: [function() for _ in range(count)]


def duration(seconds: float) -> str:
    scale, unit = next(pair for pair in ((1, "s"), (1e-3, "ms"), (0, "\u00b5s")) if seconds >= pair[0])
    return f"{seconds / (scale or 1e-6):.3g} {unit}"


def header(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}", flush=True)


def row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)

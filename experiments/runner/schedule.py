"""Cutting the replications that are still missing into tasks of about a second."""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from experiments.core.tally import FIRST_REPLICATIONS, AllFailed, Cell
from experiments.runner.worker import computing
from experiments.store.ledger import Span

TASK_SECONDS = 1.0
FIRST_SECONDS = 0.25
PROBE_SECONDS = 0.01


class Job(NamedTuple):
    cell: Cell
    replications: int
    cost: float  # seconds a replication


def measure_costs(cells: Sequence[Cell]) -> list[float]:
    """Time the smallest, the middle and the largest cell, and interpolate. It also compiles what workers need."""
    by_size = {cell.size: cell for cell in reversed(cells)}
    sizes = sorted(by_size)
    probed = sorted({sizes[0], sizes[len(sizes) // 2], sizes[-1]})
    with computing():
        costs = [_cost(by_size[size]) for size in probed]
    return np.exp(np.interp(np.log([cell.size for cell in cells]), np.log(probed), np.log(costs))).tolist()


def _cost(cell: Cell) -> float:
    def timed(count: int) -> float:
        began = time.perf_counter()
        cell.simulate(cell.block, cell.block + count)
        return time.perf_counter() - began

    try:
        cell.simulate(0, 1)  # the first call loads code
    except AllFailed:
        cell.simulate(0, FIRST_REPLICATIONS)  # so that a cell that cannot work is refused before any work
    count = 1
    spent = single = timed(1)
    while spent < min(max(PROBE_SECONDS, 4 * single), FIRST_SECONDS):  # until the fixed cost of a call is minor
        count *= 5
        spent = timed(count)
    return spent / count


def tasks(work: Sequence[tuple[Job, list[Span]]]) -> Iterator[tuple[list[tuple[Cell, Span]]]]:
    task, seconds = [], 0.0
    for job, span in _pieces(work):
        task.append((job.cell, span))
        if (seconds := seconds + job.cost * (span[1] - span[0])) >= 0.7 * TASK_SECONDS:
            yield (task,)
            task, seconds = [], 0.0
    if task:
        yield (task,)


def _pieces(work: Sequence[tuple[Job, list[Span]]]) -> Iterator[tuple[Job, Span]]:
    """The start of every cell comes first, so that one in which all fail is met early."""

    def worth(job: Job, seconds: float, least: int = 1) -> int:
        return job.cell.block * max(round(seconds / job.cost / job.cell.block), -(-least // job.cell.block))

    def opening(job: Job, span: Span) -> int:
        return min(worth(job, FIRST_SECONDS, FIRST_REPLICATIONS), span[1]) if span[0] == 0 else span[0]

    yield from ((job, (0, opening(job, spans[0]))) for job, spans in work if spans and spans[0][0] == 0)
    for job, spans in work:
        step = worth(job, TASK_SECONDS)
        for span in spans:
            for first in range(opening(job, span), span[1], step):
                yield job, (first, min(first + step, span[1]))

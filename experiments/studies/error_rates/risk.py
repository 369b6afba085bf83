"""The true risk gap of a cell: known, solved for, or estimated."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from drmst.core.status import Status
from drmst.inference.linking import make_contrast
from experiments import ExperimentError
from experiments.core.streams import digest, generator
from experiments.dgps.base import Data, Process
from experiments.plugins.designs import Pair
from experiments.values import Range, Tree

ZERO_GAP = 1e-10  # H0 holds where a known gap is no larger
SOLVE = re.compile(r"solve\s*([-+]\s*\d*\.?\d+)?")
SAMPLES, SAMPLE_ROWS = 16, 65_000
SINGLES = 200
CLEAR_GAP = 4.5  # standard errors; a true null is mistaken for an alternative once in 2,400 cells


class Gap(NamedTuple):
    value: float
    error: float = 0.0

    @property
    def truth(self) -> str:
        """Which model is better: "A", "B", "H0", or "unclear" if an estimate is too near zero to tell."""
        if self.error == 0 and abs(self.value) <= ZERO_GAP:
            return "H0"
        return ("A" if self.value < 0 else "B") if abs(self.value) > CLEAR_GAP * self.error else "unclear"


def solve_offset(value: Tree) -> float | None:
    """For "solve" or "solve+0.2", what to add to the value at which the gap is zero."""
    match = SOLVE.fullmatch(value) if isinstance(value, str) else None
    return float((match[1] or "0").replace(" ", "")) if match else None


def solve(gap: Callable[[float], float | None], key: str, bounds: Range) -> float:
    """The value nearest to zero, on the positive side if there is one, that makes the gap zero."""
    from scipy.optimize import brentq

    for sign in (1, -1):
        previous = None
        for value in np.clip(sign * np.r_[0, 2.0 ** np.arange(-2, 7)], bounds.low, bounds.high):
            if (here := gap(float(value))) is None:
                raise ExperimentError(
                    f"Cannot solve for grid.{key}: this DGP and pair have no known risk gap. Give values."
                )
            if abs(here) <= 1e-3 * ZERO_GAP:
                return float(value)
            if previous is not None and previous[1] * here < 0:
                return float(f"{brentq(gap, previous[0], value, xtol=1e-13):.12g}")
            previous = value, here
    raise ExperimentError(
        f"No value of grid.{key} up to 64 makes the risk gap zero. Change the other keys, or give values."
    )


def estimate_gap(process: Process, pair: Pair, stream: str) -> Gap:
    """From large samples, each made by joining data sets of the cell's own n, on which a DGP may depend.

    Joining changes the problem if a model uses a row's position, or a data set has a random feature of its own.
    So the data sets are also fitted one by one, and if that disagrees the gap is left unclassified.
    """
    draws = _data_sets(process, digest(stream, "risk gap"))
    count = -(-SAMPLE_ROWS // process.n)
    large, _ = _mean_gap((list(islice(draws, count)) for _ in range(SAMPLES)), process, pair)
    single, overfit = _mean_gap(([data] for data in islice(draws, min(SAMPLES * count, SINGLES))), process, pair)
    disagreement = abs(large.value - single.value)
    # One data set's corrected difference still has a bias, of a smaller order than its correction.
    if disagreement > CLEAR_GAP * np.hypot(large.error, single.error) + overfit / 2:
        return Gap(single.value, max(disagreement, abs(single.value)))
    return large


def _data_sets(process: Process, stream: str) -> Iterator[Data]:
    for block in range(2 * SAMPLES * SAMPLE_ROWS // (process.block * process.n) + 2 * SINGLES):
        try:
            data = process.draw(generator(stream, block), process.block)
        except Exception:  # the study itself counts and shows such failures
            continue
        yield from ({name: column[r] for name, column in data.items()} for r in range(process.block))


def _mean_gap(samples: Iterable[list[Data]], process: Process, pair: Pair) -> tuple[Gap, float]:
    """Over samples of joined data sets: the corrected difference, and both models' corrections added."""
    gaps, overfits = [], []
    for sets in samples:
        try:
            joined = {name: np.concatenate([data[name] for data in sets])[None] for name in sets[0]}
            contrast = make_contrast(*pair.fits(joined), process.tau)
        except Exception:
            continue
        if contrast.status[0] == Status.OK:
            # Rows that a model spends on lags reach across each join, and are left out there.
            total = len(next(iter(joined.values()))[0])
            lags = total - contrast.a.rows.size
            within = np.arange(lags, total) % process.n >= (lags if lags < process.n else 0)
            first, second = (trace[0] / (2 * contrast.nobs) for trace in contrast.uncentred.traces)
            gaps.append(contrast.rows[0, within].mean() + first - second)
            overfits.append(first + second)
    if len(gaps) < SAMPLES / 2:
        return Gap(np.nan, np.nan), 0.0
    return Gap(float(np.mean(gaps)), float(np.std(gaps, ddof=1) / np.sqrt(len(gaps)))), float(np.mean(overfits))

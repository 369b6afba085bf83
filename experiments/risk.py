"""The true risk gap of a cell: known, solved for, or estimated."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, get_args

import numpy as np

from drmst.api import make_contrast
from drmst.methods.penalties import penalty_gap
from drmst.status import Status
from experiments import ExperimentError
from experiments.designs import Pair
from experiments.dgps.base import Process
from experiments.streams import digest, generator
from experiments.values import Range

ZERO_GAP = 1e-10  # H0 holds where a known gap is no larger
SOLVE = re.compile(r"solve\s*([-+]\s*\d*\.?\d+)?")
SAMPLES, SAMPLE_ROWS = 16, 65_000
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


def solve_offset(value: Any) -> float | None:
    """For "solve" or "solve+0.2", what to add to the value at which the gap is zero."""
    match = SOLVE.fullmatch(value) if isinstance(value, str) else None
    return float((match[1] or "0").replace(" ", "")) if match else None


def solve(gap: Callable[[float], float | None], key: str, annotation: Any) -> float:
    """The value nearest to zero, on the positive side if there is one, that makes the gap zero."""
    from scipy.optimize import brentq

    limits = next((part for part in get_args(annotation) if isinstance(part, Range)), Range(-np.inf, np.inf))
    for sign in (1, -1):
        previous = None
        for value in np.clip(sign * np.r_[0, 2.0 ** np.arange(-2, 7)], limits.low, limits.high):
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
    """From large samples, each made by joining data sets of the cell's own n, on which a DGP may depend."""
    size, stream, estimates = process.block, digest(stream, "risk gap"), []
    blocks = -(-SAMPLE_ROWS // (size * process.n))
    for sample in range(SAMPLES):
        parts = []
        for block in range(blocks):
            with suppress(Exception):  # the study itself counts and shows such failures
                parts.append(process.draw(generator(stream, sample * blocks + block), size))
        try:
            joined = {name: np.concatenate([row for part in parts for row in part[name]])[None] for name in parts[0]}
            contrast = make_contrast(*pair.fits(joined), process.tau)
        except Exception:
            continue
        if contrast.status[0] == Status.OK:
            # Rows that a model spends on lags reach across each join, and are left out there.
            total = len(next(iter(joined.values()))[0])
            lags = total - contrast.a.rows
            within = np.arange(lags, total) % process.n >= (lags if lags < process.n else 0)
            bias = penalty_gap("bias", contrast.uncentred)[0] if contrast.has_scores else 0
            estimates.append(contrast.rows[0, within].mean() + bias)
    if len(estimates) < SAMPLES / 2:
        return Gap(np.nan, np.nan)
    return Gap(float(np.mean(estimates)), float(np.std(estimates, ddof=1) / np.sqrt(len(estimates))))

"""From a rough start of a curve's parameters to the neighbourhood of its best fit."""

import numpy as np

from drmst.models.criterion import Criterion
from drmst.numerics.compiled import Array
from drmst.numerics.linalg import failed, whitener
from drmst.numerics.newton import holding, within
from drmst.numerics.trust import Approach, approach

BOLD, CAUTIOUS = 100.0, 0.3  # first steps, as multiples of the start
RESCALINGS = 48
FINALISTS = 3


def search(criterion: Criterion, start: Array, linear: Array) -> Array:
    """The lowest point that the searches reach. `linear` marks parameters in which the curve is jointly linear.

    One bold search is enough from a good start. If its path was crooked, a cautious one checks it, and if the
    two do not meet at a clear minimum, other sizes of the start are tried.
    """
    best = approach(criterion, start, criterion.bounds, BOLD)
    if (which := np.flatnonzero(~best.straight)).size == 0:
        return best.params
    part = criterion.replications(which)
    second = approach(part, _level(part, start[which], linear).params, part.bounds, CAUTIOUS)
    there = part.evaluate(second.params)
    met = (np.abs(second.value - best.value[which]) < 1e-5 * there.unit) & ~failed(whitener(there.hessian, 1e-9))
    _keep_lower(best, second, which, there.unit)
    if (which := which[~met]).size:
        part = criterion.replications(which)
        for other in _other_starts(part, start[which], linear):
            found = approach(part, other, part.bounds, CAUTIOUS)
            _keep_lower(best, found, which, part.evaluate(found.params).unit)
    return best.params


def _level(criterion: Criterion, start: Array, linear: Array, steps: int = 30) -> Approach:
    """Fit the linear parameters alone, which puts the curve on the scale of the data."""
    return approach(criterion, start, holding(criterion.bounds, ~linear, start), np.inf, steps if linear.any() else 0)


def _other_starts(criterion: Criterion, start: Array, linear: Array) -> Array:
    """The few best of many starts, whose parameters are up to 1,000 times smaller or larger, or of other signs."""
    rng = np.random.default_rng(0)
    shape = RESCALINGS, start.shape[-1]
    factors = 1000 ** (rng.uniform(-1, 1, shape) * rng.choice([0.3, 1], shape)) * rng.choice([1, 1, 1, -1], shape)
    trials = np.where(linear, 1, factors)[:, None] * np.where(start == 0, 0.1, start)
    levelled = [_level(criterion, within(trial, criterion.bounds), linear, 3) for trial in trials]
    order = np.argsort([found.value for found in levelled], 0, stable=True)[:FINALISTS]
    return np.take_along_axis(np.array([found.params for found in levelled]), order[..., None], 0)


def _keep_lower(best: Approach, other: Approach, which: Array, unit: Array | float) -> None:
    lower = other.value < best.value[which] - 1e-6 * unit
    best.params[which[lower]], best.value[which[lower]] = other.params[lower], other.value[lower]

"""From a rough start of a curve's parameters to the neighbourhood of its best fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from drmst.formulas.design import pick
from drmst.models.criterion import Criterion
from drmst.numerics.compiled import Array
from drmst.numerics.linalg import failed, whitener
from drmst.numerics.newton import holding, within
from drmst.numerics.trust import BOLD, CAUTIOUS, MAX_STEPS, Approach, approach

CLEAR_GAIN = 20.0  # in the total loss, by the loss's unit: more than bending to a row or two can gain
OTHER_STARTS = 160
FINALISTS = 6
SCREENED_ROWS = 2000
ROWS_AT_ONCE = 200_000  # when many starts are searched side by side


def search(
    criterion: Criterion, start: Array, linear: Array, columns: Sequence[Array], response: Array, flat: Array
) -> Array:
    """The lowest point that the searches reach. `linear` marks parameters in which the curve is jointly linear.

    One bold search is enough from a good start. If its path was crooked, a cautious one checks it. Other starts,
    sized by the start and by the `columns` (r, n), are tried if the two do not meet at a clear minimum, or if
    they barely beat `flat`, the value for a constant curve, though the `response` plainly is not constant.
    """
    best = approach(criterion, start, criterion.bounds, BOLD)
    lost = ~np.isfinite(best.value)
    if (which := np.flatnonzero(criterion.nobs * (flat - best.value) < CLEAR_GAIN * best.unit)).size:
        lost[which] |= _varies_along(pick(response, which), [pick(column, which) for column in columns])
    if (which := np.flatnonzero(lost | ~best.straight)).size == 0:
        return best.params
    part = criterion.replications(which)
    second = _cautious(part, _level(part, start[which], linear, 30).params)
    clear = ~failed(whitener(part.evaluate(second.params).hessian, 1e-9))
    met = (np.abs(second.value - best.value[which]) < 1e-5 * second.unit) & clear & ~lost[which]
    _keep_lower(best, second, which)
    if (which := which[~met]).size:
        part = criterion.replications(which)
        trials = _other_starts(start[which], linear, [pick(column, which) for column in columns])
        rows = np.arange(0, response.shape[-1], 1 + response.shape[-1] // SCREENED_ROWS)
        few = replace(part, loss=part.loss.take(rows), nobs=len(rows)) if len(rows) < response.shape[-1] else part
        trials = _best_of(partial(_level, linear=linear, steps=2), few, trials, FINALISTS)
        _keep_lower(best, _cautious(part, _best_of(partial(_cautious, steps=40), few, trials, 1)[0]), which)
    return best.params


def _varies_along(response: Array, columns: Sequence[Array]) -> Array:
    """Whether rows that are neighbours in some column have responses more alike than chance would make them."""
    centred, alike = response - response.mean(-1, keepdims=True), np.zeros((), bool)
    for column in columns:
        ordered = np.take_along_axis(centred, np.argsort(column, stable=True), -1)
        neighbours = np.vecdot(ordered[:, 1:], ordered[:, :-1]) / np.vecdot(centred, centred)
        alike = alike | (neighbours > min(3.5 / np.sqrt(response.shape[-1]), 0.3))
    return alike


def _cautious(criterion: Criterion, start: Array, steps: int = MAX_STEPS) -> Approach:
    return approach(criterion, start, criterion.bounds, CAUTIOUS, steps)


def _level(criterion: Criterion, start: Array, linear: Array, steps: int) -> Approach:
    """Fit the linear parameters alone, which puts the curve on the scale of the data."""
    start = within(start, criterion.bounds)
    return approach(criterion, start, holding(criterion.bounds, ~linear, start), np.inf, steps if linear.any() else 0)


def _other_starts(start: Array, linear: Array, columns: Sequence[Array]) -> Array:
    """Starts (t, r, p) in which a parameter is rescaled, or is a place, a width or a rate along a column."""
    rng, shape = np.random.default_rng(0), (OTHER_STARTS, 1, start.shape[-1])
    sign = rng.choice([1, 1, 1, -1], shape)
    trials = np.where(start == 0, 0.1, start) * sign * 1000 ** (rng.uniform(-1, 1, shape) * rng.choice([0.3, 1], shape))
    role, source = rng.integers(5, size=shape), rng.integers(max(len(columns), 1), size=shape)
    for k, column in enumerate(columns):
        low, high = np.quantile(column, [0, 1], -1)[..., None]
        width = (high - low) * 30 ** -rng.random(shape)
        place = np.quantile(column, rng.random(shape)[:, 0], -1).mT
        trials = np.select([(source == k) & (role == j) for j in range(3)], [place, width, sign / width], trials)
    return np.where(linear, start, trials)


def _best_of(run: Callable[[Criterion, Array], Approach], criterion: Criterion, trials: Array, keep: int) -> Array:
    """Search from each of `trials` (t, r, p), and keep each replication's few lowest ends, best first."""
    count, size = trials.shape[1:]
    groups = np.array_split(trials, min(len(trials), 1 + len(trials) * count * criterion.nobs // ROWS_AT_ONCE))
    ends = [run(criterion.replications(np.tile(range(count), len(group))), group.reshape(-1, size)) for group in groups]
    values = np.concatenate([end.value for end in ends]).reshape(-1, count)
    best = np.argsort(values, 0, stable=True)[:keep]
    return np.concatenate([end.params for end in ends])[best * count + np.arange(count)]


def _keep_lower(best: Approach, other: Approach, which: Array) -> None:
    lower = other.value < best.value[which] - 1e-6 * other.unit
    best.params[which[lower]], best.value[which[lower]] = other.params[lower], other.value[lower]

"""Whether rows of which nothing was said follow each other as a series does."""

import numpy as np

from drmst.core.fit import Fit
from drmst.inference.contrast import Contrast
from drmst.models.model import Model
from drmst.numerics.compiled import Array

# For each lag, the standard errors that a rank correlation must exceed. Together, they flag 0.6% of shuffled tables.
THRESHOLDS = {1: 2.75, 4: 3.75, 7: 3.75, 12: 3.75}
EXAMINED_ROWS = 5000


def looks_serial(contrast: Contrast) -> Array:
    """For each replication, whether either model's residuals are unmistakably like their neighbours'.

    Sorting a table makes them so too. A table sorted by its response is independent rows. In one sorted by a
    regressor, a poor model's residuals drift with that, so both models must show the likeness.
    """
    a, b, first = contrast.a, contrast.b, slice(EXAMINED_ROWS)
    losses = a.loss[..., first], b.loss[..., first]
    new = (np.diff(losses[0]) != 0) | (np.diff(losses[1]) != 0)
    lags = list(THRESHOLDS) if contrast.dependence.weights is None else [1]
    if not (a.n_params and b.n_params):
        return _alike(losses[0] - losses[1], new, lags)
    in_a, in_b = (_alike(_residuals(fit)[..., first], new, lags) for fit in (a, b))
    if not (serial := in_a | in_b).any():
        return serial
    if contrast.nesting is not None:  # the smaller model's residuals also hold what it leaves out
        serial = in_a = in_b = in_b if contrast.nesting.larger > 0 else in_a
    for fit in (a, b):
        if fit.response is not None:
            serial = serial & ~_is_sorted(fit.response)
        for column in fit.model.regressors if isinstance(fit.model, Model) else ():
            by_it = np.broadcast_to(_is_sorted(column), serial.size).reshape(serial.shape)
            serial = serial & (in_a & in_b | ~by_it)
    return serial


def _residuals(fit: Fit) -> Array:
    """The scores of the first parameter that has any. It is the intercept, if there is one."""
    first = 0 if fit.at_bound is None else fit.at_bound.argmin(-1)
    return np.take_along_axis(fit.score_series, np.broadcast_to(first, fit.batch_shape)[..., None, None], -2)[..., 0, :]


def _alike(values: Array, new: Array, lags: list[int]) -> Array:
    """A row that repeats the one before, as `new` tells, is a frequency and no neighbour."""
    counted = np.concatenate([np.ones_like(new[..., :1]), new], -1)
    count, ranks = counted.sum(-1), _ranks(values)
    ranks -= (np.vecdot(ranks, counted) / count)[..., None]
    error = np.vecdot(ranks * counted, ranks) / np.sqrt(count)
    found = np.vecdot(ranks[..., 1:] * new, ranks[..., :-1]) > THRESHOLDS[1] * error
    for lag in lags[1:]:
        found |= new.all(-1) & (np.vecdot(ranks[..., lag:], ranks[..., :-lag]) > THRESHOLDS[lag] * error)
    return np.asarray(found)


def _ranks(values: Array) -> Array:
    """Ties share the mean of their ranks."""
    order = np.argsort(values, -1)
    rises = np.diff(np.take_along_axis(values, order, -1), prepend=-np.inf, append=np.inf) != 0
    places = np.arange(values.shape[-1], dtype=float)
    lowest = np.maximum.accumulate(np.where(rises[..., :-1], places, 0), -1)
    highest = np.minimum.accumulate(np.where(rises[..., 1:], places, np.inf)[..., ::-1], -1)[..., ::-1]
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, order, (lowest + highest) / 2, -1)
    return ranks


def _is_sorted(values: Array) -> Array:
    steps, rounding = np.diff(values), 1e-9 * np.ptp(values, -1, keepdims=True)
    varies = rounding[..., 0] > 1e-21 * np.abs(values[..., 0])
    return ((steps >= -rounding).all(-1) | (steps <= rounding).all(-1)) & varies

"""Whether rows of which nothing was said follow each other as a series does."""

from collections.abc import Sequence

import numpy as np

from drmst.core.fit import Fit
from drmst.inference.contrast import Contrast
from drmst.models.model import Model
from drmst.numerics.compiled import Array

# The standard errors that a rank correlation must exceed. Together, they flag about 0.6% of shuffled tables.
NEIGHBOURS, SEASONS, SIZES = 2.75, 3.75, 4.0
SEASONAL_LAGS, LAGS_OF_SIZES = (4, 7, 12), range(1, 9)
EXAMINED_ROWS = 5000


def looks_serial(contrast: Contrast) -> Array:
    """For each replication, whether either model's residuals, or their sizes, are unmistakably like their neighbours'.

    Sorting a table makes them so too. A table sorted by its response is independent rows. In one sorted by a
    regressor, sizes and a poor model's residuals drift with that, so both models' residuals must show the likeness.
    """
    a, b, first = contrast.a, contrast.b, slice(EXAMINED_ROWS)
    losses = a.loss[..., first], b.loss[..., first]
    # A row that repeats the one before is a frequency, and no neighbour.
    new = (np.diff(losses[0]) != 0) | (np.diff(losses[1]) != 0)
    spaced = new.all(-1) & (contrast.dependence.weights is None)
    if not (a.n_params and b.n_params):
        return _alike(_ranks(losses[0] - losses[1]), new, spaced)
    # The smaller of two nested models has residuals that also hold what it leaves out.
    fits = [a, b] if contrast.nesting is None else [b if contrast.nesting.larger > 0 else a]
    ranks = np.array([_ranks(_residuals(fit)[..., first]) for fit in fits])
    alike, sizes = _alike(ranks, new, spaced), np.abs(ranks - ranks.mean(-1, keepdims=True)).sum(0)
    volatile = spaced & (_correlation(sizes - sizes.mean(-1, keepdims=True), LAGS_OF_SIZES) > SIZES)
    if not (serial := np.asarray(alike.any(0) | volatile)).any():
        return serial
    for fit in (a, b):
        if fit.response is not None:
            serial = serial & ~_is_sorted(fit.response)
        for column in fit.model.regressors if isinstance(fit.model, Model) else ():
            by_it = np.broadcast_to(_is_sorted(column), serial.size).reshape(serial.shape)
            serial = serial & (alike.all(0) | ~by_it)
    return serial


def _residuals(fit: Fit) -> Array:
    """The scores of the first parameter that has any. It is the intercept, if there is one."""
    first = 0 if fit.at_bound is None else fit.at_bound.argmin(-1)
    return np.take_along_axis(fit.score_series, np.broadcast_to(first, fit.batch_shape)[..., None, None], -2)[..., 0, :]


def _alike(ranks: Array, new: Array, spaced: Array) -> Array:
    counted = np.concatenate([np.ones_like(new[..., :1]), new], -1)
    centred = ranks - (np.vecdot(ranks, counted) / counted.sum(-1))[..., None]
    error = np.vecdot(centred * counted, centred) / np.sqrt(counted.sum(-1))
    seasonal = np.max([_correlation(centred, [lag]) for lag in SEASONAL_LAGS], 0) > SEASONS
    return (np.vecdot(centred[..., 1:] * new, centred[..., :-1]) > NEIGHBOURS * error) | (spaced & seasonal)


def _correlation(centred: Array, lags: Sequence[int]) -> Array:
    """The mean over these lags, in standard errors."""
    products = sum(np.vecdot(centred[..., lag:], centred[..., :-lag]) for lag in lags)
    return products / np.vecdot(centred, centred) * np.sqrt(centred.shape[-1] / len(lags))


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

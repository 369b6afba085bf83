"""Whether rows of which nothing was said follow each other as a series does."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from drmst.core.fit import Fit
from drmst.inference.contrast import Contrast
from drmst.models.model import Model
from drmst.numerics.compiled import Array

# The standard errors that a rank correlation must exceed. Together, they flag about 0.6% of shuffled tables.
NEIGHBOURS, SEASONS, NEARBY = 2.75, 3.75, 4.0
HINT, PERSISTENT = 1.0, 0.5  # so few are enough, beside a regressor whose own correlation is this
SEASONAL_LAGS, NEARBY_LAGS = (4, 7, 12), range(1, 9)
EXAMINED_ROWS = 5000
STRETCH, MOST_STRETCHES = 25, 10  # of rows, within which a drift is taken to be quadratic


def looks_serial(contrast: Contrast) -> Array:
    """For each replication, whether either model's residuals, or their sizes, are unmistakably like their neighbours'.

    Sorting a table makes them so too. A table sorted by its response is independent rows. In one sorted by a
    regressor, the residuals of a wrong model drift with that, so both models' must be alike apart from any drift.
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
    residuals = np.array([_residuals(fit)[..., first] for fit in fits])
    ranks = _ranks(residuals)
    centred = ranks - ranks.mean(-1, keepdims=True)
    sizes, alike = np.abs(centred).sum(0), _alike(ranks, new, spaced)
    volatile = _correlation(sizes - sizes.mean(-1, keepdims=True), NEARBY_LAGS) > NEARBY
    alternating = (_correlation(centred, [1]) < -SEASONS).all(0)
    serial = np.asarray(alike.any(0) | (spaced & (volatile | alternating)))
    hinted = spaced & (np.fmax(_correlation(centred, [1]), _correlation(centred, NEARBY_LAGS)) > HINT).any(0)
    if not (serial | hinted).any():
        return serial
    columns = [column for fit in (a, b) if isinstance(fit.model, Model) for column in fit.model.regressors]
    serial |= hinted & _in_any(_is_persistent, [column[:, first] for column in columns], serial.shape)
    if not serial.any():
        return serial
    for fit in (a, b):
        if fit.response is not None:
            serial &= ~_is_sorted(fit.response)
    for place in np.flatnonzero(serial & _in_any(_is_sorted, columns, serial.shape)).tolist():
        own, rest = alike.reshape(len(fits), -1)[:, place], residuals.reshape(len(fits), serial.size, -1)[:, place]
        rest = _without_drift(rest, [column[place % len(column), first] for column in columns]) if own.all() else rest
        serial.flat[place] = (
            own.all() and _alike(_ranks(rest), new.reshape(serial.size, -1)[place], np.array(False)).all()
        )
    return serial


def _in_any(test: Callable[[Array], Array], columns: list[Array], shape: tuple[int, ...]) -> Array:
    return reduce(np.logical_or, map(test, columns), np.zeros(math.prod(shape), bool)).reshape(shape)


def _is_persistent(column: Array) -> Array:
    centred = column - column.mean(-1, keepdims=True)
    return (_correlation(centred, [1]) > max(PERSISTENT * np.sqrt(column.shape[-1]), NEARBY)) & _varies(column)


def _without_drift(residuals: Array, columns: list[Array]) -> Array:
    """Less a quadratic in each stretch of rows. A stretch also ends where a regressor that comes in runs changes."""
    size = residuals.shape[-1]
    edges = [np.linspace(0, size, min(size // STRETCH, MOST_STRETCHES) + 2).astype(int)]
    for column in columns:
        changes = np.flatnonzero(np.abs(np.diff(column)) > 1e-9 * np.ptp(column)) + 1
        edges += [changes] if np.diff(changes, prepend=0, append=size).min() > 1 else []
    rest = []
    for part in np.split(residuals, np.unique(np.concatenate(edges))[1:-1], -1):
        basis = np.linalg.qr(np.vander(np.linspace(-1, 1, part.shape[-1]), 3))[0]
        rest.append(part - part @ basis @ basis.T)
    return np.concatenate(rest, -1)


def _residuals(fit: Fit) -> Array:
    """The scores of the first parameter that has any. It is the intercept, if there is one."""
    first = 0 if fit.at_bound is None else fit.at_bound.argmin(-1)
    return np.take_along_axis(fit.score_series, np.broadcast_to(first, fit.batch_shape)[..., None, None], -2)[..., 0, :]


def _alike(ranks: Array, new: Array, spaced: Array) -> Array:
    counted = np.concatenate([np.ones_like(new[..., :1]), new], -1)
    centred = ranks - (np.vecdot(ranks, counted) / counted.sum(-1))[..., None]
    error = np.vecdot(centred * counted, centred) / np.sqrt(counted.sum(-1))
    seasonal = np.max([_correlation(centred, [lag]) for lag in SEASONAL_LAGS], 0) > SEASONS
    further = seasonal | (_correlation(centred, NEARBY_LAGS) > NEARBY)
    return (np.vecdot(centred[..., 1:] * new, centred[..., :-1]) > NEIGHBOURS * error) | (spaced & further)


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
    return ((steps >= -rounding).all(-1) | (steps <= rounding).all(-1)) & _varies(values)


def _varies(values: Array) -> Array:
    return np.ptp(values, -1) > 1e-12 * np.abs(values[..., 0])

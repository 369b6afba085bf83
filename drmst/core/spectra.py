"""The variance of a series' mean, from its lowest frequencies. docs/theory.md derives it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from drmst.numerics.compiled import Array

BAND = 1.1  # times n^(2/3): the number of cosines, when the reach is unknown
MOST_COSINES = 400
STAIRS = 2048  # over more rows than this, the cosines are staircases, which costs one pass over the rows
SEASONS = (3, 4, 5, 6, 7, 12, 24, 52)
SHAPES = 12  # in each family
# The prior odds of a shape against a plain autoregression's, and the most that faster cosines add to their logarithm.
NOISY_ODDS, MOST_FOR_NOISE = 0.05, 4.0
SEASONAL_ODDS, MOST_FOR_A_SEASON = 0.003, 8.0
SLOW_LAGS = range(2, 7)
NOISE_FLOORS = (0.03, 0.1)  # as shares of the peak
# The longest memory, as a share of the sample. Under noise, a longer one could not be told from a shift of the mean.
LONGEST, LONGEST_UNDER_NOISE = 4.0, 0.1
LEAST_UNDER_NOISE = 20  # rows, or a fifth of a shorter sample


class Spectrum(NamedTuple):
    """The long-run variance is the sum of `weights` (..., q) times the squared coefficients of the lowest cosines."""

    weights: Array
    df: Array


def cosines(series: Array, count: int) -> Array:
    """The coefficients of the `count` slowest cosines, not counting the constant."""
    rows = series.shape[-1]
    if rows <= STAIRS:
        return fft.dct(series, norm="ortho")[..., 1 : count + 1]
    edges = _edges(rows)
    totals = np.add.reduceat(series, edges[:-1], -1)
    totals -= totals.sum(-1, keepdims=True) * np.diff(edges) / rows
    return cosines(totals, count) * np.sqrt(STAIRS / rows)


def from_cosines(coefficients: Array, rows: int) -> Array:
    """The transpose of `cosines`."""
    if rows <= STAIRS:
        with_constant = np.concatenate([np.zeros_like(coefficients[..., :1]), coefficients], -1)
        return fft.idct(with_constant, n=rows, norm="ortho")
    sizes = np.diff(_edges(rows))
    steps = from_cosines(coefficients, STAIRS) * np.sqrt(STAIRS / rows)
    return np.repeat(steps - (steps @ sizes / rows)[..., None], sizes, -1)


def _edges(rows: int) -> Array:
    return np.arange(STAIRS + 1) * rows // STAIRS


def fit_spectrum(series: Array, reach: int | None = None, least_reach: int = 0) -> Spectrum:
    """Average over shapes of the spectrum near zero, by how well each fits all of `series` (..., k, n).

    Rows further apart than `reach`, if it is given, are independent. The variance's reciprocal is its posterior
    mean, and `df` is that of the gamma law with the same posterior variance.
    """
    rows, shared = series.shape[-1], series.shape[-2]
    if reach is None:
        count = max(min(int(BAND * rows ** (2 / 3)), rows // (least_reach + 1), rows - 1, MOST_COSINES), 1)
        shapes, log_odds, places = _shapes_of_any_reach(rows, count)
        log_odds = log_odds + _evidence(series[..., :STAIRS])[..., places]
    else:
        count = max(min(rows // (reach + 1), rows - 1, MOST_COSINES), 1)
        shapes, log_odds = _shapes_within(reach, rows, count), np.zeros(())
    variances = np.square(cosines(series, count)).sum(-2) @ (1 / shapes.T) / count
    log_odds = log_odds - shared / 2 * (count * np.log(variances) + np.log(shapes).sum(-1))
    odds = np.exp(log_odds - log_odds.max(-1, keepdims=True))
    precisions = odds / odds.sum(-1, keepdims=True) / variances
    mean = precisions.sum(-1, keepdims=True)
    spread = (precisions / variances).sum(-1) / mean[..., 0] ** 2 * (1 + 2 / (count * shared)) - 1
    return Spectrum(precisions / mean @ (1 / shapes) / count, 2 / spread)


@lru_cache(maxsize=8)
def _shapes_of_any_reach(rows: int, count: int) -> tuple[Array, Array, Array]:
    """Each cosine's variance over that of the mean, for each shape; its log odds; and the place of its `_evidence`."""
    angles = np.pi * np.arange(1, count + 1) / rows
    hidden = _autoregressions(angles, rows, min(max(LONGEST_UNDER_NOISE, LEAST_UNDER_NOISE / rows), 0.2))
    families = [(_autoregressions(angles, rows, LONGEST), 1.0, 0)]
    families += [(hidden + floor * (1 - hidden), NOISY_ODDS, 1) for floor in NOISE_FLOORS]
    families += [
        (_autoregressions(angles * season, rows / season, LONGEST), SEASONAL_ODDS, place)
        for place, season in enumerate(SEASONS, 2)
        if rows >= 3 * season
    ]
    shapes, odds, places = zip(*families, strict=True)
    return np.concatenate(shapes), np.repeat(np.log(odds), SHAPES), np.repeat(places, SHAPES)


def _autoregressions(angles: Array, rows: float, longest: float) -> Array:
    """Shapes of order one, evenly spaced in artanh(phi), which is nearly the logarithm of their memory."""
    phi = np.tanh(np.arctanh(max(1 - 1 / (longest * rows), 0.5)) * (np.arange(SHAPES) + 0.5) / SHAPES)[:, None]
    of_mean = (1 + phi) / (1 - phi) - 2 * phi * (1 - phi**rows) / (rows * (1 - phi) ** 2)
    return (1 - phi**2) / ((1 - phi) ** 2 + 4 * phi * np.sin(angles / 2) ** 2) / of_mean


def _shapes_within(reach: int, rows: int, count: int) -> Array:
    """Noise, a moving sum of reach + 1 rows, and their mixtures."""
    half = np.pi * np.arange(1, count + 1) / (2 * rows)
    moving = (np.sin((reach + 1) * half) / ((reach + 1) * np.sin(half))) ** 2
    return 1 - np.linspace(0, 1, SHAPES)[:, None] * (1 - moving)


def _evidence(series: Array) -> Array:
    """Log likelihood ratios from what an AR(1) leaves: none, then for a slow decay, then for each season."""

    def correlation(values: Array, lag: int) -> Array:
        return np.vecdot(values[..., lag:], values[..., :-lag]).sum(-1) / np.vecdot(values, values).sum(-1)

    centred = series - series.mean(-1, keepdims=True)
    news = centred[..., 1:] - correlation(centred, 1)[..., None, None] * centred[..., :-1]
    slow = sum(correlation(news, lag) for lag in SLOW_LAGS) / np.sqrt(len(SLOW_LAGS))
    found = np.stack([0 * slow, slow, *(correlation(news, season) for season in SEASONS)], -1)
    most = np.array([0, MOST_FOR_NOISE, *[MOST_FOR_A_SEASON] * len(SEASONS)])
    return np.minimum(news.shape[-1] * np.fmax(found, 0) ** 2 / 2, most)

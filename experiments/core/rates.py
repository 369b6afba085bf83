"""Monte Carlo errors of rates, and reading values off histograms."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import xarray as xr

from drmst.numerics.compiled import Array

Rate = TypeVar("Rate", float, Array, xr.DataArray)  # NumPy keeps the type, which its annotations do not say


def rate_mcse(rate: Rate, replications: Rate | int) -> Rate:
    return np.sqrt(rate * (1 - rate) / replications)  # type: ignore[return-value]


def wilson(rate: Rate, replications: Rate | int, z: float = 1.959963984540054) -> tuple[Rate, Rate]:
    """Wilson's interval, at 95% by default."""
    shrink = z * z / replications
    centre, half = rate + shrink / 2, np.sqrt(shrink * (rate * (1 - rate) + shrink / 4))
    return np.maximum((centre - half) / (1 + shrink), 0), np.minimum((centre + half) / (1 + shrink), 1)  # type: ignore[return-value]


def histogram_quantile(counts: Array, edges: Array, rank: Array | float) -> Array:
    """The value below which `rank` of the counts (..., bins) fall, linear within a bin."""
    below = np.cumsum(counts, -1)
    rank = np.asarray(rank)[..., None]
    place = np.minimum((below < rank).sum(-1, keepdims=True), counts.shape[-1] - 1)
    inside = np.take_along_axis(counts, place, -1)
    share = 1 - (np.take_along_axis(below, place, -1) - rank) / np.maximum(inside, 1)
    return (edges[place] + np.clip(share, 0, 1) * (edges[place + 1] - edges[place]))[..., 0]


def histogram_median(counts: Array, edges: Array, scale: Callable[[Array], Array] = np.positive) -> tuple[Array, Array]:
    """The median of counts (..., bins) and its Monte Carlo error, after the increasing function `scale`."""
    total = counts.sum(-1)
    # The order statistics two binomial standard errors either side of the middle span four of the median's.
    ranks = (total / 2 + side * np.sqrt(total) for side in (-1, 0, 1))
    low, median, high = (scale(histogram_quantile(counts, edges, rank)) for rank in ranks)
    return median, (high - low) / 4


def histogram_rank(counts: Array, edges: Array, value: Array) -> Array:
    """How many of the counts (..., bins) fall below `value`: the inverse of `histogram_quantile`."""
    shares = np.clip((np.asarray(value)[..., None] - edges[:-1]) / np.diff(edges), 0, 1)
    return (counts * shares).sum(-1)


def along_bins(read: Callable[..., Array], counts: xr.DataArray, edges: Array, at: xr.DataArray) -> xr.DataArray:
    """`histogram_quantile` or `histogram_rank` for labelled arrays. The bins are the last dimension of `counts`."""
    wide, at = xr.broadcast(counts, at, exclude=[dim := counts.dims[-1]])
    return at.copy(data=read(wide.transpose(*at.dims, dim).values, edges, at.values))

"""Rows in groups: clusters, or the units of a panel."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Annotated, Literal

import numpy as np

from drmst.core.indexes import Labels
from drmst.numerics.compiled import Array
from experiments import ExperimentError
from experiments.dgps.base import CLUSTER, Data
from experiments.dgps.regression import Regression
from experiments.dgps.series import SeriesProcess
from experiments.values import Lags, Range, Rows, Share


@dataclass(frozen=True, kw_only=True)
class Panel(Regression):
    """The regression, with each series made of a cluster's effect, a shock common to a date, and a part of its own.

    The effect has the share `correlation` of the variance, and the shock the share `common` of the rest. The sizes
    of the clusters run evenly from exp(-spread) to exp(spread), scaled to n rows. The first x_b is constant in a
    cluster if `level` is "cluster", and is a standardised dummy for the largest clusters if some are `treated`.
    The test is `told` the clusters, or the units and dates as an index, or nothing.
    """

    n: Rows = 600
    clusters: Annotated[int, Range(2, 1_000_000)] = 30
    spread: Annotated[float, Range(0, 5)] = 1.0
    correlation: Annotated[float, Range(0, 0.99)] = 0.5
    common: Share = 0.0
    level: Literal["row", "cluster"] = "row"
    treated: Lags = 0
    told: Literal["clusters", "index", "nothing"] = "clusters"

    has_rule = False

    def __post_init__(self) -> None:
        if not self.treated < self.clusters <= self.n:
            raise ExperimentError("A panel needs treated < clusters <= n. Change one of those grid keys.")

    @cached_property
    def places(self) -> tuple[Array, Array]:
        """Each row's cluster, and its date there. Every cluster has at least one row."""
        shares = np.exp(np.linspace(-self.spread, self.spread, self.clusters)).cumsum()
        ends = np.round((self.n - self.clusters) * shares / shares[-1]).astype(int) + np.arange(1, self.clusters + 1)
        units = ends.searchsorted(np.arange(self.n), "right")
        return units, np.arange(self.n) - np.r_[0, ends][units]

    @cached_property
    def index(self) -> Labels:
        if self.told != "index":
            return None
        import pandas as pd

        return pd.MultiIndex.from_arrays([self.places[0], pd.to_datetime(self.places[1], unit="D")])

    def series(self, rng: np.random.Generator, count: int, replications: int) -> Array:
        units, dates = self.places
        law = {field.name: getattr(self, field.name) for field in fields(SeriesProcess)}
        paths = Regression(n=dates.max() + 1, **law).series(rng, count * (self.clusters + 1), replications)
        paths = paths.reshape(count, -1, *paths.shape[1:]).swapaxes(1, 2)
        effects = self.shocks(rng, (count, replications, self.clusters))[..., units]
        within = np.sqrt(1 - self.common) * paths[..., units, dates] + np.sqrt(self.common) * paths[..., -1, dates]
        series = np.sqrt(self.correlation) * effects + np.sqrt(1 - self.correlation) * within
        if self.treated:
            dummy = units >= self.clusters - self.treated
            series[self.k_a] = (dummy - dummy.mean()) / dummy.std()
        elif self.level == "cluster":
            series[self.k_a] = effects[self.k_a]
        return series

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        data = super().draw(rng, replications)
        return {**data, CLUSTER: np.tile(self.places[0], (replications, 1))} if self.told == "clusters" else data

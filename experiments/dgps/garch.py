"""Series whose volatility comes in spells."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from drmst.numerics.compiled import Array
from experiments import ExperimentError
from experiments.dgps.losses import Losses
from experiments.dgps.regression import Regression
from experiments.dgps.series import SeriesProcess
from experiments.values import Range

BURN_IN = 300


@dataclass(frozen=True, kw_only=True)
class Volatile(SeriesProcess):
    """The innovations are GARCH(1, 1), with variance 1: v' = 1 - persistence + arch e^2 + (persistence - arch) v."""

    arch: Annotated[float, Range(0, 0.99)] = 0.1
    persistence: Annotated[float, Range(0, 0.99)] = 0.95

    has_rule = False

    def __post_init__(self) -> None:
        if self.arch > self.persistence:
            raise ExperimentError("grid.arch is a part of grid.persistence, so it cannot be larger. Lower it.")

    def shocks(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        shocks, variance = super().shocks(rng, (shape[-1] + BURN_IN, *shape[:-1])), np.ones(shape[:-1])
        for shock in shocks:
            shock *= np.sqrt(variance)
            variance = 1 - self.persistence + self.arch * shock**2 + (self.persistence - self.arch) * variance
        return np.moveaxis(shocks[BURN_IN:], 0, -1).copy()


@dataclass(frozen=True, kw_only=True)
class Garch(Volatile, Regression):
    """The regression, on such series."""


@dataclass(frozen=True, kw_only=True)
class GarchLosses(Volatile, Losses):
    """Plain losses, from such series."""

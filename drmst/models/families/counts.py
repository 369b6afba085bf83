"""Families for counts, all with a log link."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from drmst.formulas.design import Index
from drmst.models.families.base import Average, Family, FixedDispersion
from drmst.models.index_loss import Data
from drmst.numerics.compiled import Array
from drmst.numerics.jet import Jet, compose, variables
from drmst.numerics.rising import log1p_ratio, log_rising


class Poisson(Family):
    name, kind, support = "poisson", "mass", "whole numbers from 0"
    can_draw = True

    def draw(self, rng: np.random.Generator, indexes: list[Array]) -> Array:
        return rng.poisson(np.exp(indexes[0])).astype(float)

    def typical(self, y: Array, indexes: list[Array]) -> Array:
        return np.exp(indexes[0])

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        mean = np.exp(indexes[0])
        return Jet(mean - data[0] * indexes[0], {0: mean - data[0]}, {(0, 0): mean})

    def constant(self, data: Data) -> Array | None:
        return special.gammaln(data[0] + 1)

    def outside_support(self, y: Array) -> Array | None:
        return (y != np.round(y)) | (y < 0)

    def start_indexes(self, data: Data, average: Average) -> list[Array]:
        return [np.log(0.8 * data[0] + (0.3 * average(data[0]) + 1e-9))]


@dataclass
class NegativeBinomial(Poisson):
    """Variance = mean + alpha mean^power. alpha = 0, the Poisson law, is a bound that estimates can reach."""

    power: float = 2
    dispersion_index = Index(("<alpha>",), lower=0.0)
    has_orthogonal_extras = True

    def __post_init__(self) -> None:
        self.name = "negbin" if self.power == 2 else f"negbin{self.power:g}"

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        if self.power == 2:
            return _quadratic_loss(data[0], *indexes)
        index, alpha = variables(indexes)
        alpha = alpha * np.exp(index * (self.power - 2))
        return compose(_quadratic_loss(data[0], index.value, alpha.value), [index, alpha])

    def draw(self, rng: np.random.Generator, indexes: list[Array]) -> Array:
        index, alpha = indexes
        spread = np.maximum(alpha * np.exp(index * (self.power - 2)), 1e-12)
        return super().draw(rng, [index + np.log(rng.gamma(1 / spread, spread))])

    def start_extras(self, data: Data, index: Array, average: Average) -> list[Array]:
        mean = np.exp(index)
        excess = average((data[0] - mean) ** 2 - mean) / average(mean**self.power)
        return [np.clip(0.8 * excess, 0.01, 5)]

    def boundaries_to(self, smaller: Family) -> int | None:
        same = smaller.base if isinstance(smaller, FixedDispersion) else smaller
        return 1 if smaller.name == "poisson" else super().boundaries_to(same)


def _quadratic_loss(y: Array, index: Array, alpha: Array) -> Jet:
    mean = np.exp(index)
    spread = alpha * mean
    damping = 1 / (1 + spread)
    slope, damped = (mean - y) * damping, mean * damping
    ratio, ratio_1, ratio_2 = log1p_ratio(spread)
    rising, rising_1, rising_2 = log_rising(y, alpha)
    return Jet(
        (y * spread + mean) * ratio - y * index - rising,
        {0: slope, 1: y * damped + mean * mean * ratio_1 - rising_1},
        {
            (0, 0): damped * damping * (1 + alpha * y),
            (0, 1): -damped * slope,
            (1, 1): mean * mean * mean * ratio_2 - y * damped * damped - rising_2,
        },
    )


@dataclass
class GeneralisedPoisson(Poisson):
    """Variance = mean (1 + alpha mean^(power - 1))^2. alpha may be negative, so Poisson is no boundary."""

    power: float = 1
    dispersion_index = Index(("<alpha>",))
    can_draw = False

    def __post_init__(self) -> None:
        self.name = f"genpoisson{self.power:g}"

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        y = data[0]
        index, alpha = variables(indexes)
        excess = alpha * np.exp(index * (self.power - 1))
        shifted = np.exp(index) + excess * y
        return shifted / (1 + excess) + np.log1p(excess) * y - np.log(shifted) * (y - 1) - index

    def start_extras(self, data: Data, index: Array, average: Average) -> list[Array]:
        return [np.full((len(index), 1), 0.1)]

    def boundaries_to(self, smaller: Family) -> int | None:
        return 0 if smaller.name in ("poisson", self.name) else None

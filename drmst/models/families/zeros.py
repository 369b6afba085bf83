"""Count families with a second model for the zeros."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from drmst.formulas.design import Index
from drmst.models.families.base import Average, Curvatures, Family
from drmst.models.families.categorical import Logit
from drmst.models.families.counts import Poisson
from drmst.models.index_loss import Data
from drmst.numerics.compiled import Array
from drmst.numerics.jet import Jet, variables, where

USUAL_ZERO = Logit()


@dataclass
class TwoPart(Poisson):
    """Indexes: the count's, the zero part's, then the single parameters of each in that order."""

    count: Family
    zero: Family = USUAL_ZERO
    has_zero_part, can_draw = True, False
    prefix = ""

    def __post_init__(self) -> None:
        self.name = f"{self.prefix}_{self.count.name}" + (
            "" if self.zero.name == USUAL_ZERO.name else f"_{self.zero.name}"
        )

    def designs(self, y: Array, mean: Index, zero: Index | None) -> list[Index]:
        assert zero is not None
        return [mean, _labelled(zero)]

    def extras(self, y: Array) -> list[Index]:
        return self.count.extras(y) + [_labelled(extra) for extra in self.zero.extras(y)]

    def start_extras(self, data: Data, index: Array, average: Average) -> list[Array]:
        return [*self.count.start_extras(data, index, average), *self.zero.start_extras(data, index, average)]

    def boundaries_to(self, smaller: Family) -> int | None:
        if isinstance(smaller, type(self)) and smaller.zero.name == self.zero.name:
            return self.count.boundaries_to(smaller.count)
        return None

    def typical(self, y: Array, indexes: list[Array]) -> Array:
        """The mean of the positive counts, on the rows that have one."""
        nothing = self.count((np.zeros_like(y),), self._split(y, indexes)[0]).value
        return np.where(y > 0, np.exp(indexes[0]) / -np.expm1(-nothing), 0.0)

    def _split(self, y: Array, indexes: list[Array]) -> tuple[list[Jet], list[Jet]]:
        mean, zero, *extras = variables(indexes)
        own = len(self.count.extras(y))
        return [mean, *extras[:own]], [zero, *extras[own:]]


def _labelled(index: Index) -> Index:
    return replace(index, names=tuple(f"zero: {name}" for name in index.names))


class ZeroInflated(TwoPart):
    """The binary `zero` part gives the chance of an extra zero."""

    prefix = "zeroinfl"

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        y = data[0]
        count, zero = self._split(y, indexes)
        ordinary = self.count(data, count) + self.zero((np.zeros_like(y),), zero)
        extra = self.zero((np.ones_like(y),), zero)
        return ordinary + where(y == 0, special.log_expit(extra - ordinary), 0.0)

    def steady_curvatures(self, y: Array, indexes: list[Array], observed: Curvatures) -> Curvatures:
        """Averaged over whether a row is zero: the chance of an extra zero is too weakly known to bear that noise."""
        zero, positive = (self.loss((case,), indexes) for case in (0 * y, self.typical(1 + 0 * y, indexes)))
        chance = np.exp(-zero.value)
        expected = {pair: chance * zero.second[pair] + (1 - chance) * positive.second[pair] for pair in observed}
        return {pair: (expected if min(pair) < 2 else observed)[pair] for pair in observed}

    def start_indexes(self, data: Data, average: Average) -> list[Array]:
        return [*self.count.start_indexes(data, average), np.full(data[0].shape, -1.5)]

    def boundaries_to(self, smaller: Family) -> int | None:
        if smaller.has_zero_part:
            return super().boundaries_to(smaller)
        within = self.count.boundaries_to(smaller)
        return None if within is None else within + 1

    def matching_indexes(
        self, smaller: Family, own: list[Index], theirs: list[Index]
    ) -> tuple[list[Index], list[Index]]:
        return own if smaller.has_zero_part else own[:1], theirs


class Hurdle(TwoPart):
    """The `zero` part, binary or a count, gives the chance of a zero; positive counts are truncated."""

    prefix = "hurdle"

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        y = data[0]
        count, zero = self._split(y, indexes)
        nothing = (np.zeros_like(y),)
        stays, truncated = self.zero(nothing, zero), self.count(nothing, count)
        crossed = self.count(data, count) + np.log(-np.expm1(-truncated)) - np.log(-np.expm1(-stays))
        return where(y == 0, stays, crossed)

    def start_indexes(self, data: Data, average: Average) -> list[Array]:
        return [*self.count.start_indexes(data, average), np.zeros_like(data[0])]

    def boundaries_to(self, smaller: Family) -> int | None:
        if smaller.has_zero_part:
            return super().boundaries_to(smaller)
        # When both parts are the same count model, the hurdle vanishes.
        parts = [part.boundaries_to(smaller) for part in (self.count, self.zero)]
        return None if None in parts else sum(part or 0 for part in parts)

    def matching_indexes(
        self, smaller: Family, own: list[Index], theirs: list[Index]
    ) -> tuple[list[Index], list[Index]]:
        return own, theirs if smaller.has_zero_part else [theirs[0], theirs[0]]

"""A count model beside its zero-inflated extension, on observed or simulated counts."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from drmst.core.fit import Fit
from drmst.formulas.design import Index, pick
from drmst.models.families.base import Family
from drmst.models.families.zeros import ZeroInflated
from drmst.models.model import model_of
from drmst.models.regression import least_loss
from drmst.numerics.compiled import Array, stacked

SIMULATED_ROWS = 1500  # the law of the likelihood ratio hardly changes beyond this many


@dataclass(frozen=True, eq=False)
class ZeroPair:
    """`fitted` holds the values of the plain model's indexes at its estimate. Arrays have an axis of replications."""

    plain: Family
    inflated: Family
    designs: tuple[Index, Index, Index]  # the plain model's, then the inflated one's for counts and for zeros
    counts: Array
    fitted: list[Array]
    weights: Array | None
    extra: int  # parameters

    @property
    def rows(self) -> int:
        return self.counts.shape[-1]

    def gain(self) -> Array:
        """In mean loss. Observed and simulated counts get the same search, so the bootstrap allows for its faults."""
        own, *others = self.designs
        plain = least_loss(self.plain, self.counts, own, None, self.weights)
        return plain - least_loss(self.inflated, self.counts, others[0], others[1], self.weights)

    def surprises(self) -> Array:
        """Each row's zero, less its chance under the plain model, times each regressor of the zeros."""
        chance = np.exp(-self.plain.loss((np.zeros_like(self.counts),), self.fitted).value)
        return ((self.counts == 0) - chance)[:, None] * self.designs[2].columns()

    def pattern(self, place: int) -> ZeroPair:
        """One replication, with its rows in an order of their own, repeated as weighted, and thinned if many."""
        which = np.array([place])
        fitted = [pick(part, which) for part in self.fitted]
        designs = [replace(index.replications(which), basis=pick(index.basis, which)) for index in self.designs]
        keys = np.concatenate([*(index.columns()[0] for index in designs[1:]), fitted[0]])
        keys = (keys - keys.mean(-1, keepdims=True)) / (
            keys.std(-1, keepdims=True) + 1e-9 * np.abs(keys).max(-1, keepdims=True) + 1e-300
        )
        order = np.lexsort(keys.round(6))
        ends = np.cumsum(np.ones(self.rows) if self.weights is None else self.weights[order])
        size = min(round(ends[-1]), SIMULATED_ROWS)
        rows = order[np.searchsorted(ends, (np.arange(size) + 0.5) * ends[-1] / size)]
        own, count, zero = (replace(index.take(rows), basis=None) for index in designs)
        fitted = [np.broadcast_to(part, (1, self.rows))[:, rows] for part in fitted]
        return replace(
            self, designs=(own, count, zero), counts=self.counts[which][:, rows], fitted=fitted, weights=None
        )

    def simulated(self, rng: np.random.Generator, count: int) -> ZeroPair:
        """`count` data sets from the plain model, for one replication."""
        return replace(self, counts=self.plain.draw(rng, [np.repeat(part, count, 0) for part in self.fitted]))


def zero_pair(small: Fit, big: Fit) -> ZeroPair | None:
    """For nested fits. None unless only the larger has extra zeros, and their chance depends on regressors."""
    inner, outer = model_of(small), model_of(big)
    if not (
        isinstance(outer.family, ZeroInflated) and inner.family and inner.family.can_draw and small.response is not None
    ):
        return None
    if len(outer.indexes[1].names) < 2:
        return None
    designs = inner.indexes[0], outer.indexes[0], outer.indexes[1]
    counts, extra = stacked(small.response, 1), big.n_params - small.n_params
    return ZeroPair(inner.family, outer.family, designs, counts, inner.index_values(), small.weights, extra)

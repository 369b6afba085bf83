"""Losses that depend on the parameters through a few indexes, with exact derivatives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drmst.formulas.design import Index, pick
from drmst.numerics.compiled import Array, Numbers
from drmst.numerics.jet import Jet
from drmst.numerics.linalg import block_diagonal, cross_sums
from drmst.numerics.newton import Evaluation

Data = tuple[Array, ...]


class RowTerms(NamedTuple):
    means: Evaluation
    loss: Array  # (r, n)
    score: Array  # (r, p, n)


@dataclass(frozen=True, eq=False)
class IndexLoss:
    """`row_loss(data, index values)` plus `constant`. Arrays in `data` are (r, n), or (1, n) if shared.

    `weights` (n,) average 1. A `relative` loss has no natural unit, so it is judged against its own size.
    """

    row_loss: Callable[[Data, list[Array]], Jet]
    data: Data
    indexes: tuple[Index, ...]
    weights: Array | None = None
    constant: Array | None = None
    relative: bool = False

    @cached_property
    def spans(self) -> list[slice]:
        """Where each index finds its parameters."""
        spans, first = [], 0
        for index in self.indexes:
            spans.append(slice(first, first := first + len(index.names)))
        return spans

    @property
    def rows(self) -> int:
        return self.data[0].shape[-1]

    @cached_property
    def slopes(self) -> list[bool]:
        """For each parameter, whether it multiplies a column other than a leading constant."""
        return [
            index.design is not None and bool(j or np.nanmax(np.ptp(index.design[:, 0], -1)) > 0)
            for index in self.indexes
            for j in range(len(index.names))
        ]

    @property
    def gram(self) -> Array:
        """The mean square of the indexes, as a quadratic form in the parameters."""
        return block_diagonal([np.ones((1, 1, 1)) if i.design is None else i.gram / self.rows for i in self.indexes])

    def evaluate(self, params: Array) -> Evaluation:
        return self.summarise(self._jet(params), params)

    def row_terms(self, params: Array) -> RowTerms:
        return self.terms(self._jet(params), params)

    def terms(self, jet: Jet, params: Array) -> RowTerms:
        score = np.empty((*params.shape, self.rows))
        for j, (index, span) in enumerate(zip(self.indexes, self.spans, strict=True)):
            slope = self._by_row(jet.first.get(j, 0.0), len(params))[:, None]
            np.multiply(1.0 if index.design is None else index.design, slope, out=score[:, span])
        loss = jet.value if self.constant is None else jet.value + self.constant
        return RowTerms(self.summarise(jet, params), loss, score)

    def replications(self, which: Array) -> IndexLoss:
        data = tuple(pick(part, which) for part in self.data)
        indexes = tuple(index.replications(which) for index in self.indexes)
        return replace(self, data=data, indexes=indexes, constant=pick(self.constant, which))

    def take(self, rows: Array | slice) -> IndexLoss:
        return replace(
            self,
            data=tuple(part[..., rows].copy() for part in self.data),
            indexes=tuple(index.take(rows) for index in self.indexes),
            weights=None if self.weights is None else self.weights[rows] / self.weights[rows].mean(),
            constant=None if self.constant is None else self.constant[..., rows],
        )

    def unweighted(self) -> IndexLoss:
        return replace(self, weights=None)

    def holding(self, held: Array) -> IndexLoss:
        return self

    def values(self, params: Array) -> list[Array]:
        return [index.value(params[:, span]) for index, span in zip(self.indexes, self.spans, strict=True)]

    def _jet(self, params: Array) -> Jet:
        return self.row_loss(self.data, self.values(params))

    def summarise(self, jet: Jet, params: Array) -> Evaluation:
        count, size = params.shape
        gradient = np.zeros((count, size))
        for j, slope in jet.first.items():
            gradient[:, self.spans[j]] = self._sums(slope, count, self.indexes[j])[..., 0]
        value = self._sums(jet.value, count)[:, 0, 0] / self.rows
        return Evaluation(
            value, gradient / self.rows, self.hessian(jet.second, params), value if self.relative else 1.0
        )

    def hessian(self, curvatures: Mapping[tuple[int, int], Numbers], params: Array) -> Array:
        """From each row's second derivatives by pairs of indexes."""
        hessian = np.zeros((*params.shape, params.shape[-1]))
        for (j, k), curvature in curvatures.items():
            block = self._sums(curvature, len(params), self.indexes[j], self.indexes[k])
            hessian[:, self.spans[j], self.spans[k]], hessian[:, self.spans[k], self.spans[j]] = block, block.mT
        return hessian / self.rows

    def _sums(self, term: Numbers, count: int, left: Index | None = None, right: Index | None = None) -> Array:
        """The sum over rows of term * left design * right design', shape (r, p, q)."""
        first, second = (None if index is None else index.design for index in (left, right))
        if left is right and left and first is not None and self.weights is None and np.size(term) <= count:
            return left.gram * np.reshape(term, (-1, 1, 1))
        term = self._by_row(term, count)
        if self.weights is not None:
            term = term * self.weights
        if first is not None and second is not None:
            return cross_sums(first, second, term)
        if first is not None:
            return cross_sums(first, term[:, None])
        return np.einsum("rn->r", term)[:, None, None] if second is None else cross_sums(term[:, None], second)

    def _by_row(self, term: Numbers, count: int) -> Array:
        shape = (count, self.rows)
        return term if isinstance(term, np.ndarray) and term.shape == shape else np.broadcast_to(term, shape)

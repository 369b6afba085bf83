"""Linear indexes, kept well conditioned whatever the units of the regressors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from drmst.core.messages import some
from drmst.core.status import ComparisonError
from drmst.numerics.compiled import Array, stacked
from drmst.numerics.linalg import cross_sums, failed, solve_whitened, whitener

Shared = TypeVar("Shared", Array, Array | None)

MAX_PARAMETERS = 2000
WELL_CONDITIONED = 1e-4  # pivots above this lose at most four digits in the normal equations
ALIASED = 1e-7  # the share of a column's length that earlier columns must leave unexplained
PRECISE = 1e-6  # a column with this share unexplained keeps ten digits of it


@dataclass(frozen=True, eq=False)
class Index:
    """One argument of a row's loss: coefficients times `design`, plus `offset`.

    `design` is (r, p, n) and `offset` is (r, n); r may be 1 for all replications. With no design the index
    is a single parameter. The coefficients of the columns in `names` are `basis` @ those of `design`.
    """

    names: tuple[str, ...]
    design: Array | None = None
    offset: Array | None = None
    basis: Array | None = None
    lower: float = -np.inf
    upper: float = np.inf

    def value(self, params: Array) -> Array:
        rows = params if self.design is None else (params[:, None, :] @ self.design)[:, 0]
        return rows if self.offset is None else rows + self.offset

    @cached_property
    def gram(self) -> Array:
        assert self.design is not None
        return cross_sums(self.design, self.design)

    @cached_property
    def whitener(self) -> Array:
        """Of the Gram matrix; NaN where the design is not well conditioned."""
        return whitener(self.gram, WELL_CONDITIONED)

    def columns(self) -> Array:
        """The design (r, p, n) as it was given, before any change of basis."""
        assert self.design is not None
        if self.basis is None:
            return self.design
        lost = (self.basis == 0).all((-2, -1), keepdims=True)  # in a replication whose design is singular
        return np.linalg.solve(self.basis.mT + lost * np.eye(len(self.names)), self.design)

    def regress(self, target: Array, weights: Array | None = None) -> Array:
        """The coefficients that bring the index nearest to `target` (r, n), by least squares."""
        assert self.design is not None
        target = target if self.offset is None else target - self.offset
        white = self.whitener if weights is None else whitener(cross_sums(self.design, self.design, weights))
        return solve_whitened(white, cross_sums(self.design, target[:, None], weights)[..., 0])

    def replications(self, which: Array) -> Index:
        return replace(self, design=pick(self.design, which), offset=pick(self.offset, which), basis=None)

    def take(self, rows: Array | slice) -> Index:
        design, offset = (None if part is None else part[..., rows].copy() for part in (self.design, self.offset))
        return replace(self, design=design, offset=offset)


def pick(array: Shared, which: Array) -> Shared:
    """Select replications, unless all of them share the array."""
    return array if array is None or len(array) == 1 else array[which]


def make_index(design: Array, names: Sequence[str], offset: Array | None = None) -> tuple[Index, tuple[str, ...]]:
    """An index on `design` (..., p, n), and a note if columns had to go."""
    with np.errstate(all="ignore"):
        index = linear_index(stacked(design, 2), tuple(names), None if offset is None else stacked(offset, 1))
    dropped = [name for name in names if name not in index.names] if len(index.names) < len(names) else []
    note = f"Dropped and not counted, being aliased (a combination of earlier columns): {some(dropped)}."
    return index, (note,) if dropped else ()


def check_size(parameters: int, rows: int) -> None:
    if parameters >= rows:
        raise ComparisonError(
            f"A model has {parameters} parameters but only {rows} rows. It needs more rows than parameters: "
            "add data or remove terms."
        )
    if parameters > MAX_PARAMETERS:
        raise ComparisonError(f"A model has {parameters:,} parameters; the limit is {MAX_PARAMETERS:,}. Remove terms.")


def constant_index(rows: int) -> Index:
    return Index(("Intercept",), np.ones((1, 1, rows)))


def linear_index(design: Array, names: tuple[str, ...], offset: Array | None = None) -> Index:
    """An index on `design` (r, p, n), orthogonalised if need be, without columns that are always aliased."""
    index = Index(names, design, offset)
    poor = failed(index.whitener)
    if not poor.any() or not (poor := poor & np.isfinite(index.gram.sum((-2, -1)))).any():
        return index
    columns, basis = design[poor], np.tile(np.eye(len(names)), (len(design), 1, 1))
    lengths = np.sqrt(np.diagonal(index.gram[poor], 0, -2, -1))
    if centred := (columns[:, 0] == 1).all():  # centring is exact, so even a huge shift costs no digits
        means = columns[:, 1:].mean(-1)
        columns[:, 1:] -= means[..., None]
        basis[poor, 0, 1:] = -means
    triangle = np.asarray(np.linalg.qr(columns.mT, "r"))
    kept = list(range(len(names)))
    # A shift is no part of a column's length, since dummies may add up to the constant.
    spreads = np.linalg.norm(triangle, axis=-2) if centred else columns.std(-1) * np.sqrt(design.shape[-1])
    noise = np.maximum((1e-14 if centred else 1e-11) * lengths, ALIASED * spreads)
    while (aliased := np.abs(np.diagonal(triangle, 0, -2, -1)) <= noise[:, kept]).all(0).any() and poor.all():
        first = aliased.all(0).argmax()
        triangle = np.asarray(np.linalg.qr(np.delete(triangle, first, -1), "r"))
        del kept[first]
    singular = aliased.any(-1)
    triangle[singular] = np.eye(len(kept))
    change = np.linalg.inv(triangle) * np.sqrt(design.shape[-1])
    change[singular] = 0  # the fit then reports a singular Hessian
    design, basis = design[:, kept].copy(), basis[:, kept][:, :, kept]
    design[poor], basis[poor] = change.mT @ columns[:, kept], basis[poor] @ change
    return Index(tuple(names[j] for j in kept), design, offset, basis)


def loses_digits(index: Index, design: Array) -> bool:
    """Whether some column of `design` (..., p, n), from which `index` was made, is almost all earlier columns."""
    if index.basis is None:
        return False
    if len(index.names) < design.shape[-2]:
        return True
    with np.errstate(all="ignore"):
        sizes = np.sqrt(np.vecdot(design, design) / design.shape[-1]).reshape(-1, len(index.names))
        growth = sizes * np.abs(np.diagonal(index.basis, 0, -2, -1))
    return bool(((growth > 1 / PRECISE) | (growth == 0)).any())


def restate(index: Index, names: Sequence[str], columns: Array, triangle: Array) -> Index:
    """`index`, made from `columns` (..., p, n), with the coefficients of the design `triangle`' @ `columns`."""
    assert index.design is not None
    columns, kept = columns.reshape(-1, *columns.shape[-2:]), [names.index(name) for name in index.names]
    basis = np.tile(np.eye(len(kept)), (len(columns), 1, 1)) if index.basis is None else index.basis
    by_kept = np.tile(np.eye(len(names))[kept], (len(columns), 1, 1))
    for j in set(range(len(names))) - set(kept):
        earlier = np.array(kept) < j
        by_kept[..., j] = np.matvec(basis, replace(index, offset=None).regress(columns[:, j])) * earlier
    return replace(index, basis=np.linalg.solve(by_kept @ triangle[:, kept], basis))


def spans(outer: Index, inner: Index) -> bool:
    """Whether `outer` can take every value that `inner` can, in every replication."""
    if outer.design is None or inner.design is None:
        return inner.design is None and outer.design is None and _same_offset(outer, inner)
    if len(inner.names) > len(outer.names):
        return False
    targets = [inner.design]
    if not _same_offset(outer, inner):
        own, other = (0.0 if index.offset is None else index.offset for index in (inner, outer))
        targets.append(np.subtract(own, other)[:, None])
    white = outer.whitener
    for target in targets:
        along = white @ cross_sums(outer.design, target)
        length = np.vecdot(target, target)
        if (np.square(along).sum(-2) < (1 - 1e-6) * length).any():
            return False
        rest = (white.mT @ along).mT @ outer.design - target
        if (np.vecdot(rest, rest) > ALIASED**2 * length).any():
            return False
    return True


def _same_offset(first: Index, second: Index) -> bool:
    if first.offset is None or second.offset is None:
        return first.offset is second.offset
    return np.allclose(first.offset, second.offset, rtol=1e-12, atol=0)

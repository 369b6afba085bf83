"""The columns that a formula's factors and terms stand for."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from drmst.core.messages import some
from drmst.core.status import ComparisonError, NotBatchable
from drmst.formulas.design import check_size
from drmst.formulas.expressions import Expression, from_tree
from drmst.formulas.sample import Sample
from drmst.numerics.compiled import Array

if TYPE_CHECKING:
    import pandas as pd

BASES = ("poly", "bs", "cr", "cc")  # one column expands to several
MAX_UNMARKED_LEVELS = 100
Option = int | float | list[float]


@dataclass(frozen=True, eq=False)
class Factor:
    text: str
    expression: Expression
    wrapper: str = ""  # "C", "offset", or one of BASES
    options: Mapping[str, Option] | None = None  # of a basis


class Column(NamedTuple):
    """A numeric column, and the arithmetic that gave it, if any did."""

    name: str
    values: Array
    expression: Expression | None = None


class Dummy(NamedTuple):
    """The indicator of one `level` out of `levels`."""

    name: str
    codes: Array
    level: int
    levels: int

    @property
    def values(self) -> Array:
        return self.codes == self.level


Product = tuple[Column | Dummy, ...]


class _Coding(NamedTuple):
    full: Sequence[Column | Dummy]
    reduced: Sequence[Dummy] | None = None  # without the first level, for a factor that has levels


def products(terms: Sequence[Sequence[Factor]], sample: Sample) -> list[Product]:
    """For each column of the design, the columns of factors whose product it is."""
    factors = {factor.text: factor for term in terms for factor in term}
    codings = {text: _code(factor, sample) for text, factor in factors.items()}
    spanned: set[frozenset[str]] = set()
    blocks, size = [], 0
    for term in terms:
        texts = [factor.text for factor in term]
        for block in _new_blocks(texts, codings, spanned, sample.nobs):
            blocks.append(block)
            size += math.prod(map(len, block))
    check_size(size, sample.nobs)
    # The first factor's levels change fastest, as in R and statsmodels.
    return [product[::-1] for block in blocks for product in itertools.product(*block[::-1])]


def _new_blocks(
    texts: list[str], codings: Mapping[str, _Coding], spanned: set[frozenset[str]], rows: int
) -> list[list[Sequence[Column | Dummy]]]:
    """The part of a term that earlier terms have not `spanned`, as lists of columns to multiply out.

    A term spans the interactions of every subset of its categorical factors, each without its first level.
    """
    levelled = [text for text in texts if codings[text].reduced is not None]
    if not levelled:
        spanned.add(frozenset(texts))
        return [[codings[text].full for text in texts]]
    check_size(2 ** len(levelled), max(rows, 2 ** len(levelled) + 1))
    numeric = frozenset(texts) - set(levelled)
    parts: list[dict[str, bool]] = []  # whether each factor is reduced
    for size in range(len(levelled) + 1):
        for subset in itertools.combinations(levelled, size):
            if (key := numeric.union(subset)) not in spanned:
                spanned.add(key)
                _absorb(parts, dict.fromkeys(subset, True))
    return [
        [
            (codings[text].reduced or ()) if part.get(text) else codings[text].full
            for text in texts
            if text in part or text in numeric
        ]
        for part in parts
    ]


def _absorb(parts: list[dict[str, bool]], new: dict[str, bool]) -> None:
    """A part, with the same part times a reduced factor, is that part times all the factor's levels."""
    for text, reduced in new.items():
        if reduced and (rest := {other: new[other] for other in new if other != text}) in parts:
            parts.remove(rest)
            return _absorb(parts, new | {text: False})
    return parts.append(new)


def _code(factor: Factor, sample: Sample) -> _Coding:
    text, expression = factor.text, factor.expression.bare
    column = expression.column
    if factor.wrapper or (factor.expression.column and sample.holds_labels(factor.expression.column[0])):
        if len(sample.shape) > 1:
            raise NotBatchable("On a batch of data sets, formulas take numeric terms only. Code the others as columns.")
        return _Coding(_basis(factor, sample)) if factor.wrapper in BASES else _levels(factor, sample)
    values = sample.evaluate(expression)
    if values.ndim > len(sample.shape):
        return _Coding([Column(f"{text}[{j}]", part) for j, part in enumerate(values)])
    if expression.is_condition or (column is not None and sample.holds_booleans(column[0])):
        full = [Dummy(f"{text}[{bool(level)}]", values, level, 2) for level in (0, 1)]
        return _Coding(full, [Dummy(text, values, 1, 2)])
    return _Coding([Column(text, values, expression)])


def categories(expression: Expression, sample: Sample) -> pd.Categorical:
    import pandas as pd

    column = expression.bare.column
    values = sample.evaluate(expression) if column is None else sample.raw(*column)
    try:
        return pd.Categorical(values).remove_unused_categories()
    except TypeError:
        raise ComparisonError(f"{expression.text} must hold one number or label a row, not {values[0]!r}.") from None


def _levels(factor: Factor, sample: Sample) -> _Coding:
    text, values = factor.text, categories(factor.expression, sample)
    codes, count = values.codes, len(values.categories)
    if not factor.wrapper and count > MAX_UNMARKED_LEVELS:
        raise ComparisonError(
            f"Column {text!r} is text with {count:,} different values, such as {values[0]!r}. "
            f"Convert it to numbers, or write C({text}) to have a dummy for each."
        )
    check_size(count, sample.nobs)
    if lone := values.categories[np.bincount(codes, sample.weights) == 1].tolist():
        sample.note(f"{text} is {some(list(map(repr, lone)), 3)} in one row only. Check for a typing error.")
    full, reduced = (
        [Dummy(f"{text}[{mark}{label}]", codes, level, count) for level, label in enumerate(values.categories)]
        for mark in ("", "T.")
    )
    return _Coding(full, reduced[1:])


def _basis(factor: Factor, sample: Sample) -> list[Column]:
    """Knots and centres come from every row that has the variable, counted as often as it occurs."""
    from formulaic.transforms import TRANSFORMS

    text, options, x = factor.text, dict(factor.options or {}), sample.evaluate(factor.expression)
    if x.ndim > 1:
        raise ComparisonError(f"{text} needs one column, not a matrix.")
    if factor.wrapper == "poly" and not options.get("degree", 1):
        raise ComparisonError(f"{text} has no columns. Give it a degree from 1.")
    if options.get("raw") and factor.wrapper == "poly" and isinstance(degree := options.get("degree", 1), int):
        trees = [ast.BinOp(factor.expression.tree, ast.Pow(), ast.Constant(k + 1)) for k in range(degree)]
        powers = [from_tree(tree, text) for tree in trees]
        return [Column(f"{text}[{k}]", sample.evaluate(power), power) for k, power in enumerate(powers)]
    population, weights = sample.population(factor.expression)
    transform, state = TRANSFORMS[factor.wrapper], dict[str, object]()
    try:
        if factor.wrapper == "bs" and weights is not None:
            options = _with_weighted_knots(options, population, weights)
        basis = transform(population, **options, _state=state)
        at_rows = basis if np.array_equal(x, population) else transform(x, **options, _state=state)
    except (ValueError, TypeError) as error:
        raise ComparisonError(f"Cannot build the term {text}: {error}") from None
    if factor.wrapper != "poly":
        return [Column(f"{text}[{key}]", np.asarray(values)) for key, values in at_rows.items()]
    centred = np.asarray(at_rows) - np.average(np.asarray(basis), 0, weights)
    return [Column(f"{text}[{k + 1}]", values) for k, values in enumerate(centred.T)]


def _with_weighted_knots(options: dict[str, Option], x: Array, weights: Array) -> dict[str, Option]:
    """`df` replaced by the quantiles that the repeated rows would have."""
    df, degree = options.get("df"), options.get("degree", 3)
    if "knots" in options or not (isinstance(df, int) and isinstance(degree, int)):
        return options
    if (count := df - degree - bool(options.get("include_intercept"))) <= 0:
        return options
    order = np.argsort(x)
    ranks = np.linspace(0, weights.sum() - 1, count + 2)[1:-1]
    below, above = (
        x[order[np.searchsorted(weights[order].cumsum(), end(ranks), "right")]] for end in (np.floor, np.ceil)
    )
    knots = below + (above - below) * (ranks % 1)
    return {name: value for name, value in options.items() if name != "df"} | {"knots": knots.tolist()}

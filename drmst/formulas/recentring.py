"""Products and powers of variables that lie far from zero, such as timestamps, without loss of digits.

In floating point the square of a timestamp has no room for the curvature. So each column of the design is
written as a polynomial in centred variables, and earlier columns are taken out of later ones in exact fractions.
"""

import ast
import itertools
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from fractions import Fraction
from functools import reduce

import numpy as np

from drmst.formulas.coding import Column, Dummy, Product
from drmst.formulas.expressions import from_tree, function_name, lag_order, lagged
from drmst.formulas.sample import Sample
from drmst.numerics.compiled import Array

FAR = 2  # times its range from zero
MAX_DEGREE = 20
MAX_MONOMIALS = 10_000
Polynomial = dict[tuple[int, ...], Fraction]  # a monomial is the sorted numbers of its variables


def recentre(products: Sequence[Product], sample: Sample) -> tuple[Array, Array] | None:
    """Columns (..., p, n) and a unit upper triangle U, such that the design is U' times the columns.

    None if no variable is far from zero.
    """
    variables = _Variables(sample)
    try:
        polynomials = [reduce(_times, map(variables.of_column, product), _constant(1)) for product in products]
        if not variables.any_far:
            return None
        triangle = _eliminate(polynomials, variables.sizes)
        columns = np.zeros((*sample.shape[:-1], len(products), len(sample.index)))
        for j, polynomial in enumerate(polynomials):
            for monomial, coefficient in polynomial.items():
                columns[..., j, :] += math.prod((variables.values[k] for k in monomial), start=float(coefficient))
    except OverflowError:
        return None
    return columns, triangle


def _eliminate(polynomials: list[Polynomial], sizes: list[float]) -> Array:
    """Clear each polynomial, in place, of the largest monomial of every earlier one."""
    triangle, pivots = np.eye(len(polynomials)), dict[int, tuple[int, ...]]()
    for j, polynomial in enumerate(polynomials):
        for k, pivot in pivots.items():
            if pivot in polynomial:
                triangle[k, j] = multiple = polynomial[pivot] / polynomials[k][pivot]
                polynomial = _plus(polynomial, polynomials[k], -multiple)
        polynomials[j] = polynomial
        parts = {monomial: abs(value) * math.prod(sizes[k] for k in monomial) for monomial, value in polynomial.items()}
        if parts:
            pivots[j] = max(parts, key=parts.__getitem__)
    return triangle


class _Variables:
    """The centred variables, numbered as they are met."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.any_far = sample, False
        self.values: list[Array] = []
        self.sizes: list[float] = []
        self._known: dict[Hashable, Polynomial] = {}

    def of_column(self, column: Column | Dummy) -> Polynomial:
        if isinstance(column, Column):
            expression = column.expression
            return self._variable(column.name, column.values) if expression is None else self._of(expression.tree, 0)
        if column.level:
            key = id(column.codes), column.level
            return self._known.get(key) or self._variable(key, column.values)
        others = (self.of_column(column._replace(level=level)) for level in range(1, column.levels))
        return _constant(1) | {monomial: -value for other in others for monomial, value in other.items()}

    def _of(self, node: ast.expr, lag: int) -> Polynomial:
        if isinstance(node, ast.Call) and node.args:
            first, *rest = *node.args, *(keyword.value for keyword in node.keywords)
            match function_name(node):
                case "I":
                    return self._of(first, lag)
                case "lag":
                    return self._of(first, lag + lag_order(node))
                case "square" | "power":
                    return self._of(ast.BinOp(first, ast.Pow(), rest[0] if rest else ast.Constant(2)), lag)
        match node:
            case ast.Constant(int(value) | float(value)):
                return _constant(Fraction(str(value + 0)))
            case ast.UnaryOp(ast.USub(), operand):
                return _plus({}, self._of(operand, lag), Fraction(-1))
            case ast.BinOp(left, operator, right):
                if (found := _combine(operator, self._of(left, lag), self._of(right, lag))) is not None:
                    return found
        expression = from_tree(lagged(node, lag), ast.unparse(node))
        key = expression.column or (expression.text, lag)
        return self._known.get(key) or self._variable(key, self.sample.compute(expression))

    def _variable(self, key: Hashable, values: Array) -> Polynomial:
        if key not in self._known:
            finite = values[np.isfinite(values)]
            low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
            far = min(abs(low), abs(high)) > FAR * (high - low) > 0
            centre = (low + high) / 2 if far else 0
            self.any_far |= far
            self._known[key] = _constant(Fraction(centre)) | {(len(self.values),): Fraction(1)}
            self.values.append(values - centre if far else values)
            self.sizes.append(max(abs(low - centre), abs(high - centre)))
        return self._known[key]


def _combine(operator: ast.operator, left: Polynomial, right: Polynomial) -> Polynomial | None:
    """None for what is better left as one variable, such as a difference of two, which may be far smaller than they."""
    number = None if any(right) else right.get((), Fraction(0))
    match operator:
        case ast.Mult():
            return _times(left, right)
        case ast.Add() | ast.Sub() if number is not None or not any(left):
            return _plus(left, right, Fraction(1 if isinstance(operator, ast.Add) else -1))
        case ast.Div() if number:
            return _plus({}, left, 1 / number)
        case ast.Pow() if number is not None and number in range(MAX_DEGREE + 1):
            return reduce(_times, [left] * int(number), _constant(1))
    return None


def _constant(value: Fraction | int) -> Polynomial:
    return {(): Fraction(value)} if value else {}


def _plus(first: Polynomial, second: Polynomial, multiple: Fraction) -> Polynomial:
    total = dict(first)
    for monomial, coefficient in second.items():
        total[monomial] = total.get(monomial, 0) + multiple * coefficient
        if not total[monomial]:
            del total[monomial]
    return total


def _times(first: Polynomial, second: Polynomial) -> Polynomial:
    if len(first) * len(second) > MAX_MONOMIALS:
        raise OverflowError
    total: Polynomial = defaultdict(Fraction)
    for (left, a), (right, b) in itertools.product(first.items(), second.items()):
        if len(left) + len(right) > MAX_DEGREE or (a * b).numerator.bit_length() > MAX_MONOMIALS:
            raise OverflowError
        total[tuple(sorted(left + right))] += a * b
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}

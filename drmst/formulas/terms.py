"""formulaic's algebra of terms, stopped as soon as it yields more than a model may have."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from formulaic import Formula
from formulaic.parser import DefaultFormulaParser, DefaultOperatorResolver
from formulaic.parser.types import Operator, OrderedSet, Term

from drmst.core.status import ComparisonError
from drmst.formulas.design import MAX_PARAMETERS

MAX_ORDER = 12
MAX_FACTORS = 32  # of one term
MAX_PRODUCTS = 200_000  # of two lists of terms, whose products may be mostly the same
Terms: TypeAlias = OrderedSet[Term]


def expand(text: str) -> Formula:
    return Formula(text, _parser=DefaultFormulaParser(operator_resolver=_BoundedOperators()))


class _BoundedOperators(DefaultOperatorResolver):
    @property
    def operators(self) -> list[Operator]:
        own = {":": _interact, "*": _cross, "**": _power, "/": _nest, "in": lambda inner, outer: _nest(outer, inner)}
        return [
            Operator(
                usual.symbol,
                arity=2,
                precedence=usual.precedence,
                associativity=usual.associativity,
                to_terms=partial(_bounded, own.get(usual.symbol, usual.to_terms)),
            )
            if usual.arity == 2 and not usual.structural
            else usual
            for usual in super().operators
        ]


def _bounded(operation: Callable[[Terms, Terms], Terms], left: Terms, right: Terms) -> Terms:
    if len(terms := operation(left, right)) > MAX_PARAMETERS:
        raise _too_many()
    return terms


def _interact(left: Terms, right: Terms) -> Terms:
    if len(left) * len(right) > MAX_PRODUCTS:
        raise _too_many()
    products: dict[Term, None] = {}
    for first, second in itertools.product(left, right):
        products[product := first * second] = None
        if len(product.factors) > MAX_FACTORS:
            raise ComparisonError(
                f"A term may be an interaction of at most {MAX_FACTORS} factors. Compute it as a column."
            )
        if len(products) > MAX_PARAMETERS:
            raise _too_many()
    return OrderedSet(products)


def _cross(left: Terms, right: Terms) -> Terms:
    return OrderedSet([*left, *right, *_interact(left, right)])


def _nest(outer: Terms, inner: Terms) -> Terms:
    common = Term(dict.fromkeys(factor for term in outer for factor in term.factors))
    return OrderedSet([*outer, *_interact(OrderedSet([common]), inner)])


def _power(base: Terms, exponent: Terms) -> Terms:
    order = "+".join(map(str, exponent))
    if order not in map(str, range(1, MAX_ORDER + 1)):
        raise ComparisonError(f"The order of interactions after ** must be a whole number from 1 to {MAX_ORDER}.")
    terms = base
    for _ in range(int(order) - 1):
        terms = _interact(terms, base)
    return terms


def _too_many() -> ComparisonError:
    return ComparisonError(
        f"The formula expands to more terms than the limit of {MAX_PARAMETERS:,} parameters. Lower the order of its "
        "interactions, or list the terms that you need."
    )

"""Formulas into design matrices. formulaic reads the terms and codes categories; it never sees users' code."""

import ast
import itertools
import re
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from drmst.adapters.expressions import Expression, Need, from_tree, function_name, normalise, parse_tree
from drmst.adapters.table import Sample
from drmst.messages import some
from drmst.models.regression import check_size
from drmst.numerics.compiled import Array
from drmst.status import ComparisonError, NotBatchable

BASES = ("poly", "bs", "cr", "cc")  # one column expands to several
CODINGS = re.compile(r"(contr\.)?(treatment|sum|helmert|diff|poly)(\((\w+=)?(-?[\d.]+|'[^']*')?\))?", re.IGNORECASE)
MAX_UNMARKED_LEVELS = 100
MAX_OPERATORS = 12  # of * and **, each of which can double the number of terms


@dataclass(frozen=True)
class Factor:
    text: str
    expression: Expression
    wrapper: str = "{}"  # the call that formulaic applies to the values


@dataclass(frozen=True)
class Formula:
    response: Expression | None
    terms: tuple[tuple[Factor, ...], ...]  # the intercept is the empty product
    offsets: tuple[Expression, ...]

    @property
    def needs(self) -> set[Need]:
        parts = [self.response, *self.offsets, *(factor.expression for term in self.terms for factor in term)]
        return {need for part in parts if part is not None for need in part.needs}

    def design(self, sample: Sample) -> tuple[Array, list[str]]:
        """The design (..., p, n) and its columns' names."""
        factors = {factor.text: factor for term in self.terms for factor in term}
        if any(factor.wrapper != "{}" or _is_label(factor, sample) for factor in factors.values()):
            return self._coded_design(factors, sample)
        columns: dict[str, list[tuple[str, Array]]] = {}
        for text, factor in factors.items():
            values = sample.evaluate(factor.expression)
            is_matrix = values.ndim > len(sample.shape)
            columns[text] = [(f"{text}[{j}]", part) for j, part in enumerate(values)] if is_matrix else [(text, values)]
        products = [product for term in self.terms for product in itertools.product(*(columns[f.text] for f in term))]
        check_size(len(products), sample.nobs)
        design = np.empty((*sample.shape[:-1], len(products), len(sample.index)))
        for j, product in enumerate(products):
            design[..., j, :] = reduce(np.multiply, (values for _, values in product)) if product else 1.0
        return design, [":".join(name for name, _ in product) or "Intercept" for product in products]

    def _coded_design(self, factors: dict[str, Factor], sample: Sample) -> tuple[Array, list[str]]:
        import formulaic
        import pandas as pd

        if len(sample.shape) > 1:
            raise NotBatchable("On a batch of data sets, formulas take numeric terms only. Code the others as columns.")
        frame, aliases, widths = {}, {}, {}
        for j, (text, factor) in enumerate(factors.items()):
            values: Any
            if factor.wrapper == "C({})" or _is_label(factor, sample):
                values = categories(factor.expression, sample)
                if lone := values.categories[np.bincount(values.codes) == 1].tolist():
                    sample.note(
                        f"{text} is {some(list(map(repr, lone)), 3)} in one row only. Check for a typing error."
                    )
                widths[text] = max(len(values.categories) - 1, 1)
                if factor.wrapper == "{}" and widths[text] >= MAX_UNMARKED_LEVELS:
                    raise ComparisonError(
                        f"Column {text!r} is text with {widths[text] + 1:,} different values, such as {values[0]!r}. "
                        f"Convert it to numbers, or write C({text}) to have a dummy for each."
                    )
            else:
                values = sample.evaluate(factor.expression)
            frame[f"f{j}_"], aliases[text] = values, factor.wrapper.replace("{}", f"f{j}_", 1)
        check_size(
            sum(int(np.prod([widths.get(f.text, 1) for f in term], dtype=float)) for term in self.terms), sample.nobs
        )
        spec = " + ".join(["0", *(":".join(aliases[f.text] for f in term) or "1" for term in self.terms)])
        try:
            matrix = formulaic.model_matrix(spec, pd.DataFrame(frame), context={}, na_action="raise", output="numpy")
        except (formulaic.errors.FormulaicError, ValueError) as error:
            raise ComparisonError(f"Cannot build the terms {', '.join(factors)}: {error}") from None
        texts = {alias: text for text, alias in aliases.items()}
        pattern = re.compile("|".join(map(re.escape, texts)))
        names = [pattern.sub(lambda alias: texts[alias[0]], name) for name in matrix.model_spec.column_names]
        return np.asarray(matrix, float).T, names


def categories(expression: Expression, sample: Sample) -> Any:
    import pandas as pd

    column = expression.column
    return pd.Categorical(
        sample.evaluate(expression) if column is None else sample.raw(*column)
    ).remove_unused_categories()


def _is_label(factor: Factor, sample: Sample) -> bool:
    column = factor.expression.column
    return column is not None and sample.holds_labels(column[0])


def parse_formula(text: str) -> Formula:
    return _parse(normalise(text))


@lru_cache(maxsize=256)
def _parse(text: str) -> Formula:
    import formulaic

    outside_calls = _outside_calls(text)
    if power := re.search(r"([\w.]+)\s*\*\*\s*(\d+)", outside_calls):
        raise ComparisonError(
            f"In a formula {power[0]} means just {power[1]}. Write I({power[1]}**{power[2]}) for a power."
        )
    if re.search(r"[~+]\s*\.\s*($|[-+])", outside_calls):
        raise ComparisonError(f"{text!r} uses '.' for all other columns, which is not supported. Name them.")
    longest = max(part.count("*") for part in re.split(r"[+~](?![^(]*\))", outside_calls))
    if longest > MAX_OPERATORS or re.search(r"\*\*\s*(\d\d|[5-9])", outside_calls):
        raise ComparisonError(f"{text[:80]!r} has interactions of too high an order. List the terms that you need.")
    try:
        parsed: Any = formulaic.Formula(text)
    except (formulaic.errors.FormulaicError, SyntaxError, RecursionError) as error:
        raise ComparisonError(f"Cannot read the formula {text[:200]!r}: {str(error).splitlines()[0]}") from None
    sides = [getattr(parsed, "lhs", ()), getattr(parsed, "rhs", parsed)]
    if isinstance(sides[1], tuple) or len(sides[0]) > 1 or any(len(term.factors) > 1 for term in sides[0]):
        raise ComparisonError(f"{text!r} needs one response and one list of terms. Put arithmetic inside I(...).")
    left, right = ([tuple(filter(None, map(_factor, term.factors))) for term in side] for side in sides)
    offsets = [term for term in right if any(factor.wrapper == "offset" for factor in term)]
    terms = tuple(term for term in right if term not in offsets)
    if (
        not terms
        or any(len(term) > 1 for term in offsets)
        or (left and (not left[0] or left[0][0].wrapper not in ("{}", "C({})")))
    ):
        raise ComparisonError(
            f"{text!r} needs a column on the left, a term on the right, and each offset() on its own."
        )
    return Formula(left[0][0].expression if left else None, terms, tuple(term[0].expression for term in offsets))


def _outside_calls(text: str) -> str:
    """The formula with every quoted name and function call replaced by a plain name."""
    text = re.sub(r"""`[^`]*`|"[^"]*"|'[^']*'|\{[^}]*\}""", "term", text)
    kept, depth = [], 0
    for before, character in itertools.pairwise(" " + text):
        if character == "(" and (depth or before.isalnum()):
            depth += 1
        elif depth == 0:
            kept.append(character)
        elif character == ")":
            depth -= 1
    return "".join(kept)


def _factor(factor: Any) -> Factor | None:
    text, method = factor.expr, factor.eval_method.value
    if method == "literal":
        return None
    tree = parse_tree(f"Q({text!r})" if method == "lookup" else text)
    name = function_name(tree) if isinstance(tree, ast.Call) and tree.args else ""
    name = "C" if name in ("factor", "as.factor") else name
    if not isinstance(tree, ast.Call) or name not in ("C", "offset", *BASES):
        return Factor(text, from_tree(tree, text))
    inner = from_tree(tree.args[0], ast.unparse(tree.args[0]))
    options = [ast.unparse(option) for option in (*tree.args[1:], *tree.keywords)]
    if name == "C" and all(map(CODINGS.fullmatch, options)):
        return Factor(text, inner, "C({})")  # every coding spans the same columns, and gives the same test
    if name == "offset" and not options:
        return Factor(text, inner, "offset")
    if name in BASES and all(re.fullmatch(r"(\w+=)?(True|False|\d\d?|\[[-\d., ]*\])", option) for option in options):
        return Factor(text, inner, f"{name}({', '.join(['{}', *options])})")
    raise ComparisonError(f"The arguments of {text} are not allowed. Use plain numbers, as in bs(x, df=4).")

"""Models as users write them, before they meet data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any

import numpy as np

from drmst.adapters.expressions import Expression, Need, parse
from drmst.adapters.formulas import Formula, categories, parse_formula
from drmst.adapters.table import Sample, as_table
from drmst.fit import Fit, as_numbers
from drmst.messages import name_rows, some
from drmst.models.design import Index
from drmst.models.families import get_family
from drmst.models.families.base import Family
from drmst.models.model import Regulariser
from drmst.models.nonlinear import fit_curve
from drmst.models.numerical import fit_function
from drmst.models.regression import fit_indexes, make_index
from drmst.numerics.compiled import Array
from drmst.status import ComparisonError

Bounds = Mapping[str, tuple[float | None, float | None]]


class Specification:
    """A model that can be fitted to the rows it shares with others."""

    needs: set[Need]

    def fit_sample(self, sample: Sample) -> Fit:
        raise NotImplementedError

    def fit(self, data: Any) -> Fit:
        """Fit to a data frame, or to a mapping of arrays (..., n) whose leading axes are replications."""
        return fit_together([self], data)[0][0]


def fit_together(
    models: Sequence[Specification], data: Any, groups: Array | None = None, frequencies: Array | None = None
) -> tuple[list[Fit], Sample]:
    """Fit each model on the rows that are complete for all."""
    sample = Sample(as_table(data), {need for model in models for need in model.needs}, groups, frequencies)
    return [model.fit_sample(sample).noting(*sample.notes) for model in models], sample


@dataclass
class Regression(Specification):
    """A formula and a family. `offset` and `exposure` are expressions; `zero` is a formula such as "~ z"."""

    formula: str
    family: str | Family = "gaussian"
    _: KW_ONLY
    offset: str | None = None
    exposure: str | None = None
    zero: str | None = None
    regulariser: Regulariser | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        self._family, self._formula = get_family(self.family), parse_formula(self.formula)
        if self._formula.response is None:
            raise ComparisonError(f"{self.formula!r} has no response. Write it as 'y ~ x'.")
        if self.zero is not None and not self._family.has_zero_part:
            raise ComparisonError(f"Family {self._family.name} has no zero part. Use a zeroinfl or hurdle family.")
        if not all(isinstance(text, str | None) for text in (self.offset, self.exposure)):
            raise ComparisonError("offset and exposure are names of columns, or arithmetic on them.")
        self._zero = parse_formula(self.zero or "~ 1") if self._family.has_zero_part else None
        self._offsets = [parse(text) for text in (self.offset, self.exposure and f"log({self.exposure})") if text]
        self.needs = self._formula.needs.union(*(part.needs for part in (self._zero, *self._offsets) if part))

    @property
    def has_intercept(self) -> bool:
        return () in self._formula.terms

    def plain_columns(self, response: str) -> set[Need] | None:
        """The regressors, if the model is of `response` on columns as they stand, and None otherwise."""
        formula = self._formula
        found = {len(term) == 1 and term[0].wrapper == "{}" and term[0].expression.column for term in formula.terms if term}
        plain = formula.response and formula.response.column == (response, 0) and not (formula.offsets or self._offsets)
        return {need for need in found if need} if plain and all(found) else None

    def fit_sample(self, sample: Sample) -> Fit:
        assert self._formula.response is not None
        y = _response(self._formula.response, self._family, sample)
        mean, notes = _index(self._formula, self._offsets, sample)
        zero, zero_notes = (None, ()) if self._zero is None else _index(self._zero, [], sample)
        description = {"name": self.name or self.formula, "notes": notes + zero_notes, **sample.description}
        return fit_indexes(self._family, y, mean, zero, regulariser=self.regulariser, **description)


def _index(formula: Formula, offsets: list[Expression], sample: Sample) -> tuple[Index, tuple[str, ...]]:
    parts = [sample.evaluate(offset) for offset in (*formula.offsets, *offsets)]
    return make_index(*formula.design(sample), sum(parts[1:], parts[0]) if parts else None)


def _response(expression: Expression, family: Family, sample: Sample) -> Array:
    column = expression.column
    labelled = family.categorical and column is not None and sample.is_text(column[0])
    if labelled or (family.codes_response and len(sample.shape) == 1):
        return categories(expression, sample).codes.astype(float)
    y = sample.evaluate(expression)
    if y.ndim > len(sample.shape):
        raise ComparisonError(f"The response {expression.text} must be one column, not a matrix.")
    return y


@dataclass
class Nonlinear(Specification):
    """A response and an expression in columns and the parameters named in `start`, differentiated exactly.

    The expression is the mean for `gaussian` and `least_squares`, and on the link's scale for other families.
    """

    formula: str
    _: KW_ONLY
    start: Mapping[str, float]
    bounds: Bounds | None = None
    family: str | Family = "gaussian"
    regulariser: Regulariser | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        self._family = get_family(self.family)
        if self._family.has_zero_part or self._family.codes_response:
            raise ComparisonError(f"Family {self._family.name} has several indexes. Write its loss with Custom.")
        if not isinstance(self.formula, str) or self.formula.count("~") != 1 or not isinstance(self.start, Mapping):
            raise ComparisonError("Write Nonlinear('y ~ a * exp(b * x)', start={'a': 1, 'b': 0}).")
        self._response, self._curve = map(parse, self.formula.split("~"))
        self._start, self._bounds = _parameter_space(self.start, self.bounds)
        if unused := [name for name in self._start if (name, 0) not in self._curve.needs]:
            raise ComparisonError(f"start names {some(unused)}, which {self.formula!r} does not use.")
        self._columns = sorted(need for need in self._curve.needs if need[0] not in self._start and need[0] != "pi")
        self.needs = {*self._response.needs, *self._columns}

    def fit_sample(self, sample: Sample) -> Fit:
        y = _response(self._response, self._family, sample)
        columns = {f"{lag} {name}": sample.numbers(name, lag) for name, lag in self._columns}
        description = {"name": self.name or self.formula, "regulariser": self.regulariser, **sample.description}
        try:
            return fit_curve(self._family, y, self._evaluate, columns, self._start, self._bounds, **description)
        except TypeError:
            raise ComparisonError(
                f"{self.formula!r} is not smooth in its parameters. Keep them out of comparisons, %, center and scale."
            ) from None

    def _evaluate(self, scope: Mapping[str, Any]) -> Any:
        return self._curve.evaluate(lambda name, lag: scope.get(name, scope.get(f"{lag} {name}", np.pi)))


@dataclass
class Custom(Specification):
    """Any smooth loss. `loss(params, data)` returns each row's loss.

    `params` is an array, or a dict if `start` is one. `score` (n, p) and `hessian` (p, p, of the mean loss)
    are called in the same way; they are optional, and are checked against the loss. With `batched`, `data`
    is a mapping of arrays (r, n), each parameter arrives with shape (r, 1), and results gain the axis r.
    """

    loss: Callable[[Any, Any], Any]
    _: KW_ONLY
    start: Mapping[str, float] | Sequence[float]
    score: Callable[[Any, Any], Any] | None = None
    hessian: Callable[[Any, Any], Any] | None = None
    bounds: Bounds | Sequence[tuple[float | None, float | None]] | None = None
    kind: str = "unstated"
    regulariser: Regulariser | None = None
    batched: bool = False
    name: str | None = None
    needs: set[Need] = field(default_factory=set, init=False, repr=False)

    def __post_init__(self) -> None:
        start: Any = self.start
        if not isinstance(start, Mapping):
            start = {f"theta{j}": value for j, value in enumerate(np.ravel(start))}
        bounds: Any = self.bounds
        if bounds is not None and not isinstance(bounds, Mapping):
            if len(bounds) != len(start):
                raise ComparisonError(f"bounds needs a (lower, upper) pair for each of the {len(start)} parameters.")
            bounds = dict(zip(start, bounds, strict=True))
        self._start, self._bounds = _parameter_space(start, bounds)

    def fit(self, data: Any) -> Fit:
        return super().fit(data) if is_table(data) else self._fit(data, (), {})

    def fit_sample(self, sample: Sample) -> Fit:
        if len(sample.shape) > 1 and not self.batched:
            raise ComparisonError("To fit a Custom loss to a batch of data sets, write it for one and pass batched=True.")
        return self._fit(sample.data, sample.shape[:-1], sample.description)

    def _fit(self, data: Any, batch_shape: tuple[int, ...], description: dict[str, Any]) -> Fit:
        functions = [part and partial(self._call, part, data, batch_shape) for part in (self.loss, self.score, self.hessian)]
        start = np.tile(list(self._start.values()), (int(np.prod(batch_shape)), 1))
        with np.errstate(all="ignore"):
            first = self._call(self.loss, data, batch_shape, start)
        index = description.get("index")
        if first.ndim != 2 or (index is not None and first.shape[1] != len(index)):
            raise ComparisonError(
                f"A Custom loss must return one value for each row of the data that it is given, not shape {first.shape[1:]}."
            )
        if not batch_shape and (bad := np.flatnonzero(~np.isfinite(first))).size:
            raise ComparisonError(
                f"The Custom loss is infinite or missing at its start in {name_rows(bad if index is None else index[bad])}. "
                "Drop rows with missing values from the data, or choose another start."
            )
        lower, upper = np.array([self._bounds.get(name, (-np.inf, np.inf)) for name in self._start]).T
        return fit_function(
            *functions,  # type: ignore[arg-type]
            start=start,
            names=tuple(self._start),
            batch_shape=batch_shape,
            bounds=(lower, upper) if self._bounds else None,
            regulariser=self.regulariser,
            kind=self.kind,
            name=self.name or getattr(self.loss, "__name__", "").strip("<>").replace("lambda", "") or None,
            **description,
        )

    def _call(self, function: Callable[[Any, Any], Any], data: Any, batch_shape: tuple[int, ...], params: Array) -> Array:
        values = params.T.reshape(-1, *batch_shape, 1) if batch_shape else params[0].copy()
        named = dict(zip(self._start, values, strict=True)) if isinstance(self.start, Mapping) else values
        out = as_numbers(function(named, data), "What a Custom function returns")
        return out.reshape(len(params), *out.shape[len(batch_shape) :])


def is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")


def _parameter_space(start: Mapping[str, Any], bounds: Bounds | None) -> tuple[dict[str, float], dict[str, tuple[float, float]]]:
    values = as_numbers(list(start.values()), "start")
    if values.ndim != 1 or not values.size or not np.isfinite(values).all():
        raise ComparisonError("start needs one finite number for each parameter.")
    point, box = dict(zip(start, values.tolist(), strict=True)), {}
    for name, pair in (bounds or {}).items():
        if name not in point or np.shape(pair) != (2,):
            raise ComparisonError(f"bounds must give (lower, upper) for parameters in start ({some(list(point))}), not {name}: {pair}.")
        lower, upper = box[name] = (-np.inf if pair[0] is None else float(pair[0]), np.inf if pair[1] is None else float(pair[1]))
        if not (lower <= point[name] <= upper and lower < upper):
            raise ComparisonError(f"The start of {name}, {point[name]:g}, must lie within its bounds, {lower:g} to {upper:g}.")
    return point, box

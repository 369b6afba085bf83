"""An expression with named parameters."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from drmst.core.fit import Fit
from drmst.core.messages import some
from drmst.core.status import ComparisonError
from drmst.formulas.expressions import parse
from drmst.formulas.sample import Sample
from drmst.models.criterion import Regulariser
from drmst.models.families import get_family
from drmst.models.families.base import Family
from drmst.models.nonlinear import fit_curve
from drmst.models.separation import is_separated, separated_by
from drmst.models.specifications.base import DEFAULT_FAMILY, Bounds, Specification, parameter_space, read_response


@dataclass
class Nonlinear(Specification):
    """A response and an expression in columns and the parameters named in `start`, differentiated exactly.

    The expression is the mean for `gaussian` and `least_squares`, and on the link's scale for other families.
    """

    formula: str
    _: KW_ONLY
    start: Mapping[str, float]
    bounds: Bounds | None = None
    family: str | Family = DEFAULT_FAMILY
    regulariser: Regulariser | None = None
    name: str | None = None

    def __post_init__(self) -> None:
        self._family = get_family(self.family)
        if self._family.has_zero_part or self._family.codes_response:
            raise ComparisonError(f"Family {self._family.name} has several indexes. Write its loss with Custom.")
        if not isinstance(self.formula, str) or self.formula.count("~") != 1 or not isinstance(self.start, Mapping):
            raise ComparisonError("Write Nonlinear('y ~ a * exp(b * x)', start={'a': 1, 'b': 0}).")
        self._response, self._curve = map(parse, self.formula.split("~"))
        self._start, self._bounds = parameter_space(self.start, self.bounds)
        if unused := [name for name in self._start if (name, 0) not in self._curve.needs]:
            raise ComparisonError(f"start names {some(unused)}, which {self.formula!r} does not use.")
        self.needs = {*self._response.needs, *(need for need in self._curve.needs if need[0] not in self._start)}
        self._curve, self._columns = self._curve.apart_from(self._start)

    def fit_sample(self, sample: Sample) -> Fit:
        y = read_response(self._response, self._family, sample)
        columns = {f"{lag} {name}": sample.compute(part) for (name, lag), part in self._columns.items()}
        description = {"name": self.name or self.formula, "regulariser": self.regulariser, **sample.description}
        try:
            fit = fit_curve(self._family, y, self._evaluate, columns, self._start, self._bounds, **description)
        except TypeError:
            raise ComparisonError(
                f"{self.formula!r} is not smooth in its parameters. Keep them out of comparisons, %, center and scale."
            ) from None
        if not fit.batch_shape and is_separated(fit):
            return replace(fit, cause=separated_by(sorted({name for name, _ in self._columns})))
        return fit

    def _evaluate(self, scope: Mapping[str, Any]) -> Any:
        return self._curve.evaluate(lambda name, lag: scope.get(name, scope.get(f"{lag} {name}")))

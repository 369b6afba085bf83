"""A family whose index is any smooth expression in named parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Unpack

import numpy as np

from drmst.core.fit import Fit
from drmst.core.status import Status, flag
from drmst.formulas.design import Index, constant_index, pick
from drmst.models.criterion import Regulariser
from drmst.models.curve_search import search
from drmst.models.families import FAMILIES
from drmst.models.families.base import Family
from drmst.models.index_loss import IndexLoss, RowTerms
from drmst.models.linear import EXACT_FIT
from drmst.models.model import Description, Model, model_of
from drmst.models.regression import check_response, family_loss, fit_indexes, index_model, weighted_mean
from drmst.numerics.compiled import Array, stacked
from drmst.numerics.jet import Jet, Operand, Rules, as_jet, variables
from drmst.numerics.newton import STRICT, Evaluation

Curve = Callable[[Mapping[str, Operand]], Operand]  # of the columns and the parameters, by name


def fit_curve(
    family: Family,
    y: Array,
    curve: Curve,
    columns: Mapping[str, Array],
    start: Mapping[str, float],
    bounds: Mapping[str, tuple[float, float]],
    *,
    regulariser: Regulariser | None = None,
    **description: Unpack[Description],
) -> Fit:
    weights = description.get("weights")
    limits = {name: bounds.get(name, (-np.inf, np.inf)) for name in start}
    parameters = [Index((name,), lower=lower, upper=upper) for name, (lower, upper) in limits.items()]
    values = {name: stacked(column, 1) for name, column in columns.items()}

    def curve_model(family: Family, response: Array, first: Array) -> Model:
        outer = family_loss(family, response, (*parameters, *family.extras(response)), weights)
        loss = CurveLoss(outer, curve, values, tuple(start))
        if len(outer.indexes) > len(parameters):
            average = partial(weighted_mean, weights=outer.weights)
            guess = np.broadcast_to(as_jet(loss.index(list(first.T[..., None]))).value, response.shape)
            first = np.concatenate([first, *family.start_extras(outer.data, guess, average)], -1)
        return replace(index_model(outer, first, y.shape[:-1], weights, regulariser), loss=loss, tolerance=STRICT)

    response = stacked(y, 1)
    first = np.tile(np.array(list(start.values()), float), (len(response), 1))
    with np.errstate(all="ignore"):
        status = check_response(family, y, description.get("index"))
        # A variance has no bearing on the curve, and least squares is far cheaper to iterate.
        squares = family.is_linear and regulariser is None
        target = family.prepare(response)[0] if squares else response
        searched = FAMILIES["least_squares"] if squares else family
        rough = curve_model(searched, target, first)
        assert isinstance(rough.loss, CurveLoss)
        linear = np.isin(range(len(rough.names)), rough.loss.linear_parameters())
        uncurved = replace(rough, loss=replace(rough.loss, rules=Rules(curved=False)))
        near = search(
            uncurved, rough.start, linear, list(values.values()), target, _flat_value(searched, target, weights)
        )
        model = curve_model(family, response, near[:, : len(start)])
        if squares and family.extras(response):
            exact = np.exp(model.start[:, -1]) <= EXACT_FIT * np.mean(target**2, -1)
            status = flag(status, exact, Status.EXACT_FIT)
    description.update({"kind": family.kind, "response": y})
    return model.fit(status, **description)


def _flat_value(family: Family, response: Array, weights: Array | None) -> Array:
    """The least mean loss of a constant curve."""
    model = model_of(fit_indexes(family, response, constant_index(response.shape[-1]), weights=weights))
    return model.evaluate(model.start).value


@dataclass(frozen=True, eq=False)
class CurveLoss:
    """At any point, the loss of a regression on the curve's gradient, plus a term for the curve's bending."""

    outer: IndexLoss
    curve: Curve
    columns: Mapping[str, Array]
    names: tuple[str, ...]
    rules: Rules = field(default_factory=Rules)  # without second derivatives, the curvature is Gauss and Newton's

    @property
    def slopes(self) -> list[bool]:
        return [name != "Intercept" for name in self.names] + self.outer.slopes[len(self.names) :]

    def linear_parameters(self) -> list[int]:
        """The positions of parameters in which the curve is linear, all together."""
        one_row = replace(self, columns={name: column[:1, :2] for name, column in self.columns.items()})
        bends, found = as_jet(one_row.index(variables(np.ones((len(self.names), 1, 1))))).second, list[int]()
        for j in range(len(self.names)):
            if not any((k, j) in bends for k in (*found, j)):
                found.append(j)
        return found

    def index(self, parameters: Sequence[Operand]) -> Operand:
        return self.curve({**self.columns, **dict(zip(self.names, parameters, strict=True))})

    def evaluate(self, params: Array) -> Evaluation:
        tangent, jet, bending = self._linearise(params)
        means = self._bent(tangent.summarise(jet, params), bending)
        return self._careful().evaluate(params) if self._needs_care(means) else means

    def row_terms(self, params: Array) -> RowTerms:
        tangent, jet, bending = self._linearise(params)
        terms = tangent.terms(jet, params)
        means = self._bent(terms.means, bending)
        return self._careful().row_terms(params) if self._needs_care(means) else terms._replace(means=means)

    def replications(self, which: Array) -> CurveLoss:
        columns = {name: pick(column, which) for name, column in self.columns.items()}
        return replace(self, outer=self.outer.replications(which), columns=columns)

    def take(self, rows: Array | slice) -> CurveLoss:
        columns = {name: column[..., rows] for name, column in self.columns.items()}
        return replace(self, outer=self.outer.take(rows), columns=columns)

    def unweighted(self) -> CurveLoss:
        return replace(self, outer=self.outer.unweighted())

    def holding(self, held: Array) -> CurveLoss:
        return self

    def _linearise(self, params: Array) -> tuple[IndexLoss, Jet, dict[tuple[int, int], Array]]:
        outer, size, scalars = self.outer, len(self.names), list(params.T[..., None])
        curve, shape = as_jet(self.index(variables(scalars[:size], self.rules))), (len(params), outer.rows)
        gradient = np.empty((len(params), size, outer.rows))
        for j in range(size):
            gradient[:, j] = curve.first.get(j, 0.0)
        jet = outer.row_loss(outer.data, [np.broadcast_to(curve.value, shape), *scalars[size:]])
        slope = jet.first[0] if outer.weights is None else jet.first[0] * outer.weights
        bending = {
            pair: np.einsum("rn,rn->r", slope, np.broadcast_to(term, shape)) / outer.rows
            for pair, term in curve.second.items()
        }
        return replace(outer, indexes=(Index(self.names, gradient), *outer.indexes[size:])), jet, bending

    def _needs_care(self, means: Evaluation) -> bool:
        """Whether a finite loss has undefined derivatives, because the curve passed through infinity on some row."""
        return not self.rules.strong_zero and (np.isfinite(means.value) & np.isnan(means.hessian.sum((-2, -1)))).any()

    def _careful(self) -> CurveLoss:
        return replace(self, rules=self.rules._replace(strong_zero=True))

    @staticmethod
    def _bent(means: Evaluation, bending: dict[tuple[int, int], Array]) -> Evaluation:
        for (j, k), term in bending.items():
            means.hessian[:, j, k] = means.hessian[:, k, j] = means.hessian[:, j, k] + term
        return means

"""A family whose index is any smooth expression in named parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from drmst.fit import Fit
from drmst.models.design import Index, pick
from drmst.models.families import FAMILIES
from drmst.models.families.base import Family
from drmst.models.index_loss import IndexLoss, RowTerms
from drmst.models.linear import EXACT_FIT
from drmst.models.model import Model, Regulariser
from drmst.models.regression import check_response, family_loss, index_model, weighted_mean
from drmst.numerics.compiled import Array, stacked
from drmst.numerics.jet import Jet, as_jet, variables
from drmst.numerics.newton import STRICT, Evaluation
from drmst.status import Status, flag

Curve = Callable[[Mapping[str, Any]], Any]  # of the columns and the parameters, by name


def fit_curve(
    family: Family,
    y: Array,
    curve: Curve,
    columns: Mapping[str, Array],
    start: Mapping[str, float],
    bounds: Mapping[str, tuple[float, float]],
    *,
    weights: Array | None = None,
    regulariser: Regulariser | None = None,
    **description: Any,
) -> Fit:
    limits = {name: bounds.get(name, (-np.inf, np.inf)) for name in start}
    parameters = [Index((name,), lower=lower, upper=upper) for name, (lower, upper) in limits.items()]
    values = {name: stacked(column, 1) for name, column in columns.items()}

    def model_of(family: Family, response: Array, first: Array) -> Model:
        outer = family_loss(family, response, (*parameters, *family.extras(response)), weights)
        loss = CurveLoss(outer, curve, values, tuple(start))
        if len(outer.indexes) > len(parameters):
            average = partial(weighted_mean, weights=outer.weights)
            guess = np.broadcast_to(loss.index(list(first.T[..., None])), response.shape)
            first = np.concatenate([first, *family.start_extras(outer.data, guess, average)], -1)
        return replace(index_model(outer, first, y.shape[:-1], weights, regulariser), loss=loss, tolerance=STRICT)

    response, solved = stacked(y, 1), None
    first = np.tile(np.array(list(start.values()), float), (len(response), 1))
    with np.errstate(all="ignore"):
        status = check_response(family, y, description.get("index"))
        if family.is_linear and family.extras(response) and regulariser is None:
            # The variance has no bearing on the curve, and least squares is far cheaper to iterate.
            target = family.prepare(response)[0]
            rough = model_of(FAMILIES["least_squares"], target, first).fit(status)
            assert rough.model is not None and rough.status is not None
            exact = rough.loss.sum(-1).ravel() <= EXACT_FIT * np.vecdot(target, target)
            model, status = (
                model_of(family, response, rough.model.start),
                flag(rough.status.ravel(), exact, Status.EXACT_FIT),
            )
            solved = model.loss.row_terms(model.start)
        else:
            model = model_of(family, response, first)
    return model.fit(status, solved, kind=family.kind, response=y, weights=weights, **description)


@dataclass(frozen=True, eq=False)
class CurveLoss:
    """At any point, the loss of a regression on the curve's gradient, plus a term for the curve's bending."""

    outer: IndexLoss
    curve: Curve
    columns: Mapping[str, Any]
    names: tuple[str, ...]

    def index(self, parameters: list[Any]) -> Any:
        return self.curve({**self.columns, **dict(zip(self.names, parameters, strict=True))})

    def evaluate(self, params: Array) -> Evaluation:
        tangent, jet, bending = self._linearise(params)
        return self._bent(tangent.summarise(jet, params), bending)

    def row_terms(self, params: Array) -> RowTerms:
        tangent, jet, bending = self._linearise(params)
        terms = tangent.terms(jet, params)
        return terms._replace(means=self._bent(terms.means, bending))

    def replications(self, which: Array) -> CurveLoss:
        columns = {name: pick(column, which) for name, column in self.columns.items()}
        return replace(self, outer=self.outer.replications(which), columns=columns)

    def take(self, rows: Array | slice) -> CurveLoss:
        columns = {name: column[..., rows] for name, column in self.columns.items()}
        return replace(self, outer=self.outer.take(rows), columns=columns)

    def unweighted(self) -> CurveLoss:
        return replace(self, outer=self.outer.unweighted())

    def _linearise(self, params: Array) -> tuple[IndexLoss, Jet, dict[tuple[int, int], Array]]:
        outer, size, scalars = self.outer, len(self.names), list(params.T[..., None])
        curve, shape = as_jet(self.index(variables(scalars[:size]))), (len(params), outer.rows)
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

    @staticmethod
    def _bent(means: Evaluation, bending: dict[tuple[int, int], Array]) -> Evaluation:
        for (j, k), term in bending.items():
            means.hessian[:, j, k] = means.hessian[:, k, j] = means.hessian[:, j, k] + term
        return means

"""A family whose index is any smooth expression in named parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from drmst.fit import Fit
from drmst.models.design import Index
from drmst.models.families.base import Family
from drmst.models.index_loss import Data
from drmst.models.model import Regulariser
from drmst.models.regression import check_response, family_loss, index_model, weighted_mean
from drmst.numerics.compiled import Array, stacked
from drmst.numerics.jet import Jet, as_jet, variables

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
    response = stacked(y, 1)
    limits = {name: bounds.get(name, (-np.inf, np.inf)) for name in start}
    indexes = [Index((name,), lower=lower, upper=upper) for name, (lower, upper) in limits.items()]
    with np.errstate(all="ignore"):
        status = check_response(family, y, description.get("index"))
        plain = family_loss(family, response, (*indexes, *family.extras(response)), weights)
        values = {name: stacked(column, 1) for name, column in columns.items()}
        row_loss = _CurveLoss(family, curve, tuple(values), tuple(start))
        loss = replace(plain, row_loss=row_loss, data=(*plain.data, *values.values()))
        first = np.tile(np.array(list(start.values()), float), (len(response), 1))
        guess = np.broadcast_to(curve({**values, **dict(zip(start, first.T[..., None], strict=True))}), response.shape)
        extras = family.start_extras(plain.data, guess, partial(weighted_mean, weights=plain.weights))
    model = index_model(loss, np.concatenate([first, *extras], -1), y.shape[:-1], weights, regulariser)
    return model.fit(status, kind=family.kind, response=y, weights=weights, **description)


@dataclass(frozen=True)
class _CurveLoss:
    family: Family
    curve: Curve
    columns: tuple[str, ...]
    parameters: tuple[str, ...]

    def __call__(self, data: Data, indexes: list[Array]) -> Jet:
        jets, own = variables(indexes), len(data) - len(self.columns)
        scope = dict(zip(self.columns + self.parameters, [*data[own:], *jets], strict=False))
        return self.family(data[:own], [as_jet(self.curve(scope)), *jets[len(self.parameters) :]])

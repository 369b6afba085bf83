"""statsmodels classes known only through `loglikeobs`: ARIMA, SARIMAX and users' own likelihoods."""

import hashlib
import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from drmst.fit import Fit
from drmst.models.families.base import Family
from drmst.models.numerical import fit_function
from drmst.numerics.compiled import Array
from drmst.status import ComparisonError


def fit_loglikeobs(result: Any, params: Array, description: dict[str, Any]) -> Fit:
    model, name = result.model, type(result.model).__name__
    lineage = {base.__name__ for base in type(model).__mro__}
    if "SARIMAX" in lineage:
        return _fit_arima(result, params, description)
    try:
        rows = np.asarray(model.loglikeobs(params), float)
    except (AttributeError, NotImplementedError, RecursionError):
        raise ComparisonError(
            f"{name} has no log-likelihood for each row. Define loglikeobs, or use drmst.Custom or "
            "drmst.register_adapter."
        ) from None
    if (
        rows.shape != (len(model.endog),)
        or len(description["index"]) != len(rows)
        or not np.isclose(rows.sum(), result.llf, 1e-8)
    ):
        raise ComparisonError(
            f"{name}.loglikeobs must give one value a row, adding up to the log-likelihood. Correct it."
        )
    y = np.asarray(model.endog, float) if np.ndim(model.endog) == 1 else None
    if lineage & {"DiscreteModel", "OrderedModel"}:
        kind = "mass"
    else:
        kind = "density" if y is not None and (y != np.round(y)).any() else "likelihood"
    description["time_series"] |= "TimeSeriesModel" in lineage
    names = tuple(f"parameter {j + 1}" for j in range(len(params)))
    return fit_function(
        partial(_losses, model, slice(None), {}), start=params[None], names=names, kind=kind, response=y, **description
    )


def _losses(model: Any, rows: Array | slice, options: dict[str, Any], params: Array) -> Array:
    with warnings.catch_warnings(action="ignore"):
        try:
            return -np.asarray(model.loglikeobs(params[0].copy(), **options), float)[None, rows]
        except np.linalg.LinAlgError:  # a trial step too far
            return np.full((1, len(model.endog)), np.nan)[:, rows]


def _fit_arima(result: Any, params: Array, description: dict[str, Any]) -> Fit:
    model, y = result.model, result.model.endog[:, 0]
    if model.concentrate_scale:
        raise ComparisonError("Refit with concentrate_scale=False: the test needs the variance as a parameter.")
    if result.nobs_diffuse > result.loglikelihood_burn:
        raise ComparisonError("Refit with use_exact_diffuse=False: diffuse rows have no ordinary likelihood.")
    rows = np.flatnonzero(~np.isnan(y) & (np.arange(len(y)) >= result.loglikelihood_burn))
    seasonal = model.seasonal_order if any(model.seasonal_order[:3]) else ""
    fit = fit_function(
        # By the unconstrained parameters, so that every trial step is stationary and invertible.
        partial(_losses, model, rows, {"transformed": False}),
        start=np.real(model.untransform_params(params))[None],
        names=tuple(model.param_names),
        kind="density",
        response=y[rows],
        name=f"ARIMA{model.order}{seasonal}",
        index=description["index"][-len(y) :][rows],
        time_series=True,
    )
    model.update(params)
    family = Family()
    family.name = f"arima(d={model.order[1]}, D={model.seasonal_order[1]})"
    assert fit.model is not None
    return replace(fit, model=replace(fit.model, family=family, terms=_arima_terms(model)))


def _arima_terms(model: Any) -> frozenset[str]:
    """Lags and trends by name, and regressors by their values."""
    exog = np.empty((0, 0)) if model.exog is None else model.exog
    named = set(model.param_names) - set(model.exog_names or ())
    return frozenset(named | {hashlib.sha256(column.tobytes()).hexdigest() for column in exog.T})

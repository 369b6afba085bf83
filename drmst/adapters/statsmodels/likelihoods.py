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


def fit_loglikeobs(result: Any, params: Array, description: dict[str, Any]) -> tuple[Fit, float]:
    """The fit, and the log-likelihood of statsmodels' own estimate."""
    model, name = result.model, type(result.model).__name__
    lineage = {base.__name__ for base in type(model).__mro__}
    if "SARIMAX" in lineage:
        return _fit_arima(result, params, description["index"], "ARIMA" in lineage)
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
    kind = getattr(model, "kind", None) or ("mass" if lineage & {"DiscreteModel", "OrderedModel"} else None)
    if kind is None and y is not None and ((y >= 0) & (y == np.round(y))).all():
        kind = "mass"
        description["notes"] = (
            "Its response is counts, so it is taken to give probabilities. If not, set model.kind = 'density'.",
        )
    description["time_series"] |= "TimeSeriesModel" in lineage
    names = tuple(f"parameter {j + 1}" for j in range(len(params)))
    kind = kind or ("likelihood" if y is None else "density")
    losses = partial(_losses, model, slice(None), 0.0, {})
    return fit_function(losses, start=params[None], names=names, kind=kind, response=y, **description), result.llf


def _losses(model: Any, rows: Array | slice, constant: float, options: dict[str, Any], params: Array) -> Array:
    with warnings.catch_warnings(action="ignore"):
        try:
            return constant - np.asarray(model.loglikeobs(params[0].copy(), **options), float)[None, rows]
        except np.linalg.LinAlgError:  # a trial step too far
            return np.full((1, len(model.endog)), np.nan)[:, rows]


def _fit_arima(result: Any, params: Array, index: Any, trend_is_exog: bool) -> tuple[Fit, float]:
    model, y = result.model, result.model.endog[:, 0]
    if model.concentrate_scale or model.param_names[-1] != "sigma2":
        raise ComparisonError(
            "The test needs sigma2 as a parameter. Refit with concentrate_scale=False, and an error term."
        )
    burn = max(result.loglikelihood_burn, result.nobs_diffuse)
    rows, unit = np.flatnonzero(~np.isnan(y) & (np.arange(len(y)) >= burn)), np.sqrt(params[-1])
    twin = _standardised(model, unit, trend_is_exog)
    powers = [
        0 if name.startswith(("ar.", "ma.")) else 2 if name.startswith(("sigma2", "var.")) else 1
        for name in twin.param_names
    ]
    # By the unconstrained parameters, so that every trial step is stationary and invertible.
    start = np.real(twin.untransform_params(params / unit ** np.array(powers)))[None]
    losses = partial(_losses, twin, rows, np.log(unit), {"transformed": False})
    name = f"ARIMA{model.order}{model.seasonal_order if any(model.seasonal_order[:3]) else ''}"
    description = {"kind": "density", "response": y[rows], "index": index[-len(y) :][rows], "time_series": True}
    fit = fit_function(losses, start=start, names=tuple(model.param_names), name=name, **description)
    family = Family()
    family.name = f"arima(d={model.order[1]}, D={model.seasonal_order[1]})"
    assert fit.model is not None
    fit = replace(fit, params=params, model=replace(fit.model, family=family, terms=_arima_terms(model)))
    return fit, -losses(start).sum() if burn else result.llf


def _standardised(model: Any, unit: float, trend_is_exog: bool) -> Any:
    """The same model for y / unit, with an exact diffuse start.

    The filter's default start and its tolerances are absolute, and too noisy to differentiate in some units.
    """
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    copied = (
        "enforce_stationarity",
        "enforce_invertibility",
        "measurement_error",
        "time_varying_regression",
        "mle_regression",
        "trend_offset",
    )
    differences = 0 if model.simple_differencing else 1  # the stored series is then differenced already
    (p, d, q), (seasonal_p, seasonal_d, *seasonal_rest) = model.order, model.seasonal_order
    return SARIMAX(
        model.endog / unit,
        model.exog,
        (p, d * differences, q),
        (seasonal_p, seasonal_d * differences, *seasonal_rest),
        None if trend_is_exog else model.trend,
        use_exact_diffuse=True,
        **{name: getattr(model, name) for name in copied},
    )


def _arima_terms(model: Any) -> frozenset[str]:
    """Lags and trends by name, and regressors by their values."""
    exog = np.empty((0, 0)) if model.exog is None else model.exog
    named = set(model.param_names) - set(model.exog_names or ())
    return frozenset(named | {hashlib.sha256(column.tobytes()).hexdigest() for column in exog.T})

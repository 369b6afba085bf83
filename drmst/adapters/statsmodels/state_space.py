"""State-space models, on the rows after those that only start the filter."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from drmst.adapters.statsmodels.likelihoods import guarded_losses
from drmst.core.fit import Fit
from drmst.core.status import ComparisonError
from drmst.models.arima import Arima, Lags
from drmst.models.numerical import fit_function
from drmst.numerics.compiled import Array

if TYPE_CHECKING:
    import pandas as pd
    from statsmodels.tsa.statespace.mlemodel import MLEModel, MLEResults

VARIANCES = ("sigma2", "var.")
FREE_OF_UNITS = ("ar.", "ma.", "frequency.", "damping.")


def fit_state_space(result: "MLEResults", params: Array, index: "pd.Index | Array") -> tuple[Fit, float]:
    """The fit, and the log-likelihood of its rows at statsmodels' own estimate."""
    model, kind = result.model, type(result.model).__name__
    y, names = model.endog[:, 0], tuple(model.param_names)
    twin, unit, natural = model, 1.0, params
    if kind in STANDARDISERS:
        if model.ssm.filter_concentrated:
            params, names = np.append(params, _concentrated_variance(result)), (*names, "sigma2")
        twin, unit, natural = _standardised(model, params)
    filtered = twin.filter(natural, return_ssm=True)
    observed = np.flatnonzero(~np.isnan(y))
    rows = observed[observed >= max(result.loglikelihood_burn, filtered.nobs_diffuse)]
    # By the unconstrained parameters, so that every trial step is stationary and has no negative variance.
    start = np.real(twin.untransform_params(natural))
    log_likelihoods = partial(_log_likelihoods, twin, unit)
    if twin.ssm.filter_concentrated:
        start, names = np.append(start, np.log(filtered.scale)), (*names, "<log scale>")
        params, log_likelihoods = np.append(params, start[-1]), partial(_with_free_scale, twin)
    losses = partial(guarded_losses, log_likelihoods, rows)
    is_arima = kind in ("ARIMA", "SARIMAX")
    fit = fit_function(
        losses,
        start=start[None],
        names=names,
        name=f"ARIMA{model.order}{model.seasonal_order if any(model.seasonal_order[:3]) else ''}" if is_arima else None,
        kind="density",
        response=y[rows],
        index=index[-len(y) :][rows],
        time_series=True,
        burn_in=len(observed) - len(rows),
        arima=_form(twin, y) if is_arima else None,
    )
    return replace(fit, params=params), -losses(start[None]).sum()


def _log_likelihoods(model: "MLEModel", unit: float, params: Array) -> Array:
    return model.loglikeobs(params, transformed=False) - np.log(unit)


def _with_free_scale(model: "MLEModel", params: Array) -> Array:
    """A scale that was concentrated out is an estimate too, and needs a score of its own."""
    filtered = model.filter(params[:-1], transformed=False, return_ssm=True)
    variance = filtered.forecasts_error_cov[0, 0] / filtered.scale * np.exp(params[-1])
    return -(np.log(2 * np.pi * variance) + filtered.forecasts_error[0] ** 2 / variance) / 2


def _concentrated_variance(result: "MLEResults") -> float:
    if getattr(result.model, "measurement_error", True) or result.model.time_varying_regression:
        raise ComparisonError("The test needs every variance as a parameter. Refit with concentrate_scale=False.")
    return float(result.scale)


def _standardised(model: "MLEModel", params: Array) -> tuple["MLEModel", float, Array]:
    """The same model for y / unit with an exact diffuse start, the unit, and the estimate in it.

    The filter's default start and its tolerances are absolute, and too noisy to differentiate in some units.
    """
    standardise = STANDARDISERS[type(model).__name__]
    names = standardise(model, 1.0).param_names
    powers = np.array([0 if name.startswith(FREE_OF_UNITS) else 1 + name.startswith(VARIANCES) for name in names])
    unit = np.sqrt(params[powers == 2].sum())
    if not unit > 0:
        raise ComparisonError(f"This {type(model).__name__} has no positive variance. Give it an error term and refit.")
    return standardise(model, unit), unit, params / unit**powers


def _standard_arima(model: "MLEModel", unit: float) -> "MLEModel":
    from statsmodels.tsa.statespace.sarimax import SARIMAX

    differences = 0 if model.simple_differencing else 1  # the stored series is then differenced already
    (p, d, q), (seasonal_p, seasonal_d, *seasonal_rest) = model.order, model.seasonal_order
    return SARIMAX(
        model.endog / unit,
        model.exog,
        (p, d * differences, q),
        (seasonal_p, seasonal_d * differences, *seasonal_rest),
        model.trend if type(model) is SARIMAX else None,  # ARIMA has its trend among the regressors
        use_exact_diffuse=True,
        enforce_stationarity=model.enforce_stationarity,
        enforce_invertibility=model.enforce_invertibility,
        measurement_error=model.measurement_error,
        time_varying_regression=model.time_varying_regression,
        mle_regression=model.mle_regression,
        trend_offset=model.trend_offset,
    )


def _standard_components(model: "MLEModel", unit: float) -> "MLEModel":
    twin = model.clone(model.endog / unit, exog=model.exog, use_exact_diffuse=True, dates=None, freq=None)
    twin.cycle_frequency_bound = model.cycle_frequency_bound
    return twin


# By the exact name of the model's class: a subclass may have another likelihood.
STANDARDISERS = {"ARIMA": _standard_arima, "SARIMAX": _standard_arima, "UnobservedComponents": _standard_components}


def _form(model: "MLEModel", series: Array) -> Arima | None:
    """Of a SARIMAX, unless it has more sources of noise than one."""
    if model.measurement_error or model.state_regression:
        return None

    def lags(prefix: str) -> frozenset[int]:
        return frozenset(int(name.removeprefix(prefix)) for name in model.param_names if name.startswith(prefix))

    differences = np.ones(1)
    for period in [1] * model.k_diff + [model.seasonal_periods] * model.k_seasonal_diff:
        differences = np.convolve(differences, np.r_[1, np.zeros(period - 1), -1])
    columns = [np.convolve(column, differences, "valid") for column in (() if model.exog is None else model.exog.T)]
    return Arima(
        series,
        differences,
        Lags(lags("ar.L"), lags("ar.S.L")),
        Lags(lags("ma.L"), lags("ma.S.L")),
        np.reshape(columns, (len(columns), len(series) - len(differences) + 1)),
        frozenset(np.flatnonzero(model.polynomial_trend).tolist()),
        model.trend_offset,
    )

"""statsmodels' regression classes, restated as our families."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from drmst.core.fit import Fit
from drmst.core.rows import count_rows
from drmst.core.status import ComparisonError, Status
from drmst.formulas.design import Index, check_size, make_index
from drmst.models.arima import Arima, Lags
from drmst.models.families import FAMILIES
from drmst.models.families.base import Derived, Family, FixedDispersion, Relinked
from drmst.models.families.categorical import Binomial
from drmst.models.families.counts import GeneralisedPoisson, NegativeBinomial
from drmst.models.families.zeros import Hurdle, ZeroInflated
from drmst.models.model import model_of
from drmst.models.regression import fit_indexes
from drmst.numerics.compiled import Array
from drmst.numerics.jet import Jet


@dataclass
class Translation:
    family: Family
    y: Array
    exog: Array  # (n, p)
    names: list[str]
    coefficients: list[Array]  # one for each index with a design
    extras: list[float] = field(default_factory=list)
    zero_exog: Array | None = None
    zero_names: list[str] = field(default_factory=list)
    weights: Array | None = None
    precision: Array | None = None
    has_scale: bool = False  # a GLM's, which statsmodels does not estimate by maximum likelihood
    skipped: int = 0  # leading rows that serve as lags
    name: str | None = None  # of a time-series model
    arima: Arima | None = None


Translator = Callable[[Any, Array], Translation | None]


def fit_translation(given: Translation, result: Any, params: Array, description: dict[str, Any]) -> tuple[Fit, float]:
    """The fit, and the log-likelihood that statsmodels gives its own estimate."""
    model = result.model
    parts = [part for name in ("offset", "exposure") if (part := getattr(model, name, None)) is not None]
    offset = np.sum(np.array(parts, float), 0) + np.zeros(len(given.y)) if parts else None
    if not given.exog.shape[1]:
        raise ComparisonError("This model has no regressors. Give it a constant and refit.")
    check_size(given.exog.shape[1], count_rows(len(given.y), given.weights))
    mean, notes = _index(given.exog, given.names, offset)
    zero, zero_notes = (None, ()) if given.zero_exog is None else _index(given.zero_exog, given.zero_names, None)
    start = [_coordinates(mean, given.exog, part) for part in given.coefficients]
    if zero is not None and given.zero_exog is not None:
        start[-1] = _coordinates(zero, given.zero_exog, given.coefficients[-1])
    if given.name:
        description = description | {"name": given.name, "time_series": True, "arima": given.arima}
        description["index"] = description["index"][given.skipped :]
    description["trials"] = given.family.trials
    family, scale = given.family, _fixed_scale(result) if given.has_scale else None
    if scale is not None:
        family, given = _with_scale(given, scale), replace(given, extras=[])
    elif given.has_scale and family.kind == "mass" and result.scale != 1:
        notes += ("A quasi-likelihood is no likelihood, so the estimated scale is ignored and taken as 1.",)
    fit_from = partial(
        fit_indexes,
        family,
        np.asarray(given.y, float),
        mean,
        zero,
        weights=given.weights,
        log_precision=None if given.precision is None else np.log(given.precision),
        notes=notes + zero_notes,
        **description,
    )
    if isinstance(family, ZeroInflated) and not np.isfinite(result.llf):
        # With few extra zeros, statsmodels' default search usually leaves the parameters' range and is lost.
        fit = fit_from().noting("This statsmodels fit blew up, so the model was fitted afresh. Do not use its params.")
        return fit, log_likelihood(fit.loss, fit.weights)
    theirs = np.concatenate([*start, given.extras])[None]
    fit = fit_from(start=theirs)
    assert fit.params is not None
    if given.has_scale:
        scale = scale or (1.0 if fit.kind == "mass" else np.exp(fit.params[-1]))
    if fit.status == Status.OK and (fit.at_bound is None or not fit.at_bound.any()):
        return fit, model.loglike(params, scale=scale) if given.has_scale else result.llf
    if given.has_scale:
        reported = model.loglike(params, scale=scale)
    else:  # at the edge of the parameters, statsmodels' own sum loses its digits
        inside = theirs if fit.bounds is None else np.clip(theirs, *fit.bounds)
        reported = log_likelihood(model_of(fit).loss.row_terms(inside).loss[0], fit.weights)
    if isinstance(family, Derived | Binomial):
        return fit, reported
    # The loss is flat out there, so a fit that blew up looks as settled as one that belongs there. Start afresh.
    fresh = fit_from()
    first, second = (log_likelihood(one.loss, one.weights) for one in (fit, fresh))
    return fresh if second > first + 1e-6 or np.isnan(first) else fit, reported


def log_likelihood(loss: Array, weights: Array | None) -> float:
    return -float(loss.sum() if weights is None else loss @ weights)


def _fixed_scale(result: Any) -> float | None:
    """The scale given to a GLM's `fit`. The model's own record of it is overwritten by any later fit."""
    scale = float(result.scale)
    estimates = np.array([result.pearson_chi2, result.deviance]) / result.df_resid
    is_default = scale == 1 and type(result.model.family).__name__ in ("Binomial", "Poisson", "NegativeBinomial")
    return None if is_default or not scale > 0 or np.isclose(estimates, scale, 1e-6, 0).any() else scale


def _with_scale(given: Translation, scale: float) -> Family:
    if given.family.kind == "mass" or given.precision is not None:
        raise ComparisonError(
            f"A scale fixed at {scale:g} is not supported for a discrete GLM, or with var_weights. Refit without "
            "scale=, or write the loss with drmst.Custom."
        )
    return FixedDispersion(given.family, f"{given.family.name} (scale={scale:g})", np.log(scale))


def _index(exog: Array, names: list[str], offset: Array | None) -> tuple[Index, tuple[str, ...]]:
    return make_index(exog.T, ["Intercept" if name == "const" else str(name) for name in names], offset)


def _coordinates(index: Index, exog: Array, coefficients: Array) -> Array:
    if index.basis is None:
        return coefficients[: len(index.names)]
    return replace(index, offset=None).regress((exog @ coefficients[: exog.shape[1]])[None])[0]


def _regression(model: Any, params: Array, family: Family, **more: Any) -> Translation:
    """For the usual order of parameters: coefficients, then any dispersion."""
    size = model.exog.shape[1]
    return Translation(
        family, model.endog, model.exog, model.exog_names[:size], [params[:size]], list(params[size:]), **more
    )


def _precision(weights: Any) -> Array | None:
    weights = np.asarray(weights, float)
    if not (weights > 0).all():
        raise ComparisonError("A weight of zero gives a row an infinite variance. Drop those rows and refit.")
    return None if (weights == 1).all() else weights


def _with_dispersion(given: Translation, square_errors: Callable[[], Array]) -> Translation:
    if given.precision is None and given.family.is_linear:
        return given
    return replace(
        given, extras=[np.log(np.mean(square_errors() * (1 if given.precision is None else given.precision)))]
    )


def _least_squares(model: Any, params: Array, weights: Array | None = None) -> Translation:
    precision = _precision(model.weights if weights is None else weights)
    given = _regression(model, params, FAMILIES["gaussian"], precision=precision)
    return _with_dispersion(given, lambda: (model.endog - model.exog @ params) ** 2)


def _generalised_least_squares(model: Any, params: Array) -> Translation:
    variances = np.ones(len(model.endog)) if model.sigma is None else model.sigma
    if variances.ndim == 2:
        if np.count_nonzero(variances) > len(variances):
            raise ComparisonError(
                "A GLS with correlated errors has no log-likelihood for each row. Use ARIMA with exog, or OLS with "
                "tau= or cluster=."
            )
        variances = np.diagonal(variances)
    return _least_squares(model, params, 1 / variances)


def _autoregression(model: Any, params: Array) -> Translation:
    skipped, lags = len(model.endog) - len(model._y), model.ar_lags or []
    name = f"AR({len(lags) if list(lags) == list(range(1, len(lags) + 1)) else list(lags)})"
    powers = frozenset(power for power, term in enumerate(("const", "trend")) if term in model.exog_names)
    y, form = np.ravel(model._y), None
    if type(model).__name__ == "ARDL":
        name = f"ARDL{model.ardl_order}"
    elif len(powers) + len(lags) == len(params):
        form = Arima(model.endog, np.ones(1), Lags(frozenset(lags)), Lags(), np.empty((0, len(model.endog))), powers)
    return Translation(
        FAMILIES["gaussian"], y, model._x, model.exog_names, [params], skipped=skipped, name=name, arima=form
    )


# The mean as a function of the linear index, by the link's class.
INVERSE_LINKS: dict[str, Callable[[Any], Any]] = {
    "log": np.exp,
    "identity": lambda index: index,
    "inversepower": np.reciprocal,
    "inversesquared": lambda index: index**-0.5,
    "sqrt": np.square,
    "logit": special.expit,
    "probit": special.ndtr,
    "cloglog": lambda index: -np.expm1(-np.exp(index)),
    "loglog": lambda index: np.exp(-np.exp(-index)),
    "cauchy": lambda index: np.arctan(index) / np.pi + 0.5,
    "logc": lambda index: -np.expm1(index),
}
# Log odds that stay finite where the probability itself rounds to 1.
LOG_ODDS: dict[str, Callable[[Any], Any]] = {
    "probit": lambda index: special.log_ndtr(index) - special.log_ndtr(-index),
    "cloglog": lambda index: np.exp(index) + np.log(-np.expm1(-np.exp(index))),
    "loglog": lambda index: -LOG_ODDS["cloglog"](-index),
}
OUR_LINKS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda mean: mean,
    "log": np.log,
    "logit": lambda mean: np.log(mean) - np.log1p(-mean),
}
GLM_FAMILIES = {
    "Gaussian": ("gaussian", "identity"),
    "Gamma": ("gamma", "log"),
    "InverseGaussian": ("inverse_gaussian", "log"),
    "Binomial": ("logit", "logit"),
    "Poisson": ("poisson", "log"),
    "NegativeBinomial": ("negbin", "log"),
}


@dataclass(frozen=True)
class _Conversion:
    theirs: str | float  # a link's name, or its power
    ours: str

    def __call__(self, index: Jet) -> Jet:
        if not isinstance(self.theirs, str):
            return OUR_LINKS[self.ours](index ** (1 / self.theirs))
        if self.ours == "logit" and self.theirs in LOG_ODDS:
            return LOG_ODDS[self.theirs](index)
        return OUR_LINKS[self.ours](INVERSE_LINKS[self.theirs](index))


def _glm(model: Any, params: Array) -> Translation:
    law, link = type(model.family).__name__, type(model.family.link).__name__.lower().replace("_", "")
    if law not in GLM_FAMILIES or link not in (*INVERSE_LINKS, "power"):
        raise ComparisonError(
            f"A GLM of family {law} with link {link} is not supported. Write its loss with drmst.Custom."
        )
    name, our_link = GLM_FAMILIES[law]
    family, y, precision = FAMILIES[name], model.endog, _precision(model.var_weights)
    if law == "NegativeBinomial":
        family = FixedDispersion(family, f"negbin(alpha={model.family.alpha:g})", model.family.alpha)
    elif law == "Binomial" and (model.n_trials != 1).any():
        family, y = Binomial(np.asarray(model.n_trials, float)), np.round(y * model.n_trials)
    elif law == "Binomial" and link == "probit":
        family, our_link = FAMILIES["probit"], link
    if link != our_link:
        theirs = float(model.family.link.power) if link == "power" else link
        family = Relinked(family, f"{family.name} ({theirs} link)", _Conversion(theirs, our_link))
    if precision is not None and family.kind == "mass":
        raise ComparisonError(
            "With var_weights a discrete GLM has no likelihood. Use freq_weights for repeated rows, exposure for "
            "rates, or a two-column response of successes and failures."
        )
    weights = None if (model.freq_weights == 1).all() else np.asarray(model.freq_weights, float)
    given = replace(_regression(model, params, family, weights=weights, precision=precision), y=y, has_scale=True)
    if family.kind == "mass":
        return given
    return _with_dispersion(given, lambda: (y - (mean := model.predict(params))) ** 2 / model.family.variance(mean))


def _count_family(model: Any) -> Family:
    name = type(model).__name__
    if name.endswith("GeneralizedPoisson"):
        return GeneralisedPoisson(model.parameterization + 1)
    if name.endswith("NegativeBinomialP"):
        return NegativeBinomial(model.parameterization)
    if name.endswith("Poisson"):
        return FAMILIES["poisson"]
    if model.loglike_method == "geometric":
        return FixedDispersion(FAMILIES["negbin"], "negbin(alpha=1)", 1.0)
    return NegativeBinomial(int(model.loglike_method[-1]))


def _zero_inflated(model: Any, params: Array) -> Translation:
    split, size = model.k_inflate, model.exog.shape[1]
    family = ZeroInflated(_count_family(model.model_main), FAMILIES[model.inflation])
    names = [name.removeprefix("inflate_") for name in model.exog_names]
    coefficients, extras = [params[split : split + size], params[:split]], list(params[split + size :])
    return Translation(
        family,
        model.endog,
        model.exog,
        names[split : split + size],
        coefficients,
        extras,
        model.exog_infl,
        names[:split],
    )


def _hurdle(model: Any, params: Array) -> Translation:
    zero, count = (_count_family(part.model_main) for part in (model.model1, model.model2))
    size = model.exog.shape[1]
    first, second = np.split(params, [size + len(zero.extras(model.endog))])
    names = [name.removeprefix("zm_") for name in model.exog_names[:size]]
    coefficients, extras = [second[:size], first[:size]], [*second[size:], *first[size:]]
    return Translation(Hurdle(count, zero), model.endog, model.exog, names, coefficients, extras, model.exog, names)


def _multinomial(model: Any, params: Array) -> Translation:
    coefficients = list(params.reshape(-1, model.exog.shape[1]))
    return Translation(FAMILIES["mnlogit"], model.endog, model.exog, model.exog_names, coefficients)


def _ordered(model: Any, params: Array) -> Translation | None:
    family = {"logistic": "ologit", "norm": "oprobit"}.get(getattr(model.distr, "name", ""))
    if family is None:
        return None
    size, ones = model.k_vars, np.ones((len(model.endog), 1))
    first, *later = model.transform_threshold_params(params)[1:-1]
    exog = np.hstack([ones, model.exog]) if size else ones
    names = ["Intercept", *model.exog_names[:size]]
    return Translation(
        FAMILIES[family], model.endog, exog, names, [np.r_[-first, params[:size]]], [cut - first for cut in later]
    )


def _count(model: Any, params: Array) -> Translation:
    return _regression(model, params, _count_family(model))


# By the exact name of the model's class: a subclass may have another likelihood.
TRANSLATORS: dict[str, Translator] = {
    "OLS": _least_squares,
    "WLS": _least_squares,
    "GLS": _generalised_least_squares,
    "GLM": _glm,
    "Logit": lambda model, params: _regression(model, params, FAMILIES["logit"]),
    "Probit": lambda model, params: _regression(model, params, FAMILIES["probit"]),
    "MNLogit": _multinomial,
    "OrderedModel": _ordered,
    "AutoReg": _autoregression,
    "ARDL": _autoregression,
    "HurdleCountModel": _hurdle,
    **dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson"), _count),
    **{f"ZeroInflated{count}": _zero_inflated for count in ("Poisson", "NegativeBinomialP", "GeneralizedPoisson")},
}

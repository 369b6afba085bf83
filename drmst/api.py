"""`compare`: from whatever the user has to a verdict, or to an error that says why there is none."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from drmst.adapters.alignment import align, time_order
from drmst.adapters.inputs import make_fits
from drmst.comparison import Comparison, evaluate
from drmst.fit import Fit
from drmst.messages import look_up, name_rows
from drmst.methods import METHODS
from drmst.methods.contrast import Contrast
from drmst.methods.penalties import PENALTIES
from drmst.methods.results import Penalty, normal_critical_value
from drmst.numerics.compiled import Array
from drmst.numerics.dependence import Dependence, choose_tau
from drmst.status import EXPLANATIONS, ComparisonError, Status

MAX_REPEATED_ROWS = 100_000_000


def compare(
    a: Any,
    b: Any,
    *,
    data: Any = None,
    family: Any = "gaussian",
    method: str = "auto",
    penalty: Penalty = "auto",
    tau: int | str | None = None,
    cluster: Any = None,
    weights: Any = None,
    alpha: float = 0.05,
    pretest: bool = True,
) -> Comparison:
    """Test whether two models fit equally well. Differences are A minus B, in loss: negative favours A.

    Parameters
    ----------
    a, b
        Formulas, `Regression`, `Nonlinear` or `Custom` models, fitted statsmodels results, `Fit` objects,
        or arrays of out-of-sample losses.
    data, family
        The table for models that are not yet fitted, and the family of bare formulas.
    method
        "auto" is `corrected`, a likelihood-ratio test for nested models, `diebold_mariano` for plain losses,
        and `drmst` if a penalty is named or `pretest` is off.
    penalty
        A name, or a function of a `Fit`; for `drmst`, `vuong` and `clarke`.
    tau
        Rows further apart than this are independent. None is 0 for tables and "auto" for time series.
    cluster, weights
        Groups of dependent rows, and frequency weights: a column's name, or one value a row.
    pretest
        False skips stage one, for models known to be strictly non-nested.

    Raises
    ------
    ComparisonError
        A `ValueError` that names the cause and a remedy. In a batch, failures are statuses instead.
    """
    check_options(method, penalty, tau, cluster, alpha)
    fits, clusters = make_fits([a, b], data, family, weights, cluster)
    return compare_fits(fits[0], fits[1], clusters[0], method, penalty, tau, alpha, pretest)


def check_options(method: Any, penalty: Any, tau: Any, cluster: Any, alpha: Any) -> None:
    look_up({"auto": None, **METHODS}, method, "method")
    if not callable(penalty):
        look_up({"auto": None, **PENALTIES}, penalty, "penalty")
    if not (isinstance(alpha, Real) and 0 < float(alpha) < 1):
        raise ComparisonError(f"alpha must lie between 0 and 1, such as 0.05, not {alpha!r}.")
    whole = isinstance(tau, Integral) and not isinstance(tau, bool) and 0 <= int(tau) < 2**40
    if not (whole or tau is None or (isinstance(tau, str) and tau == "auto")):
        raise ComparisonError(f"tau must be a whole number from 0, 'auto' or None, not {tau!r}.")
    if cluster is not None and tau:
        raise ComparisonError("Give tau or cluster, not both. A cluster allows any dependence among its rows.")


def compare_fits(
    a: Fit, b: Fit, clusters: Array | None, method: str, penalty: Penalty, tau: Any, alpha: float, pretest: bool = True
) -> Comparison:
    with np.errstate(all="ignore"):
        result = evaluate(make_contrast(*align(a, b), tau, clusters), method, penalty, alpha, pretest)
    if not a.batch_shape:
        refuse_failure(result)
        refuse_too_few_rows(result)
    return result


def make_contrast(a: Fit, b: Fit, tau: Any, clusters: Array | None = None) -> Contrast:
    """Settle how the rows of two aligned fits depend on each other."""
    if tau is None:
        tau = "auto" if (a.time_series or b.time_series) and clusters is None else 0
    if tau and (order := time_order(a)) is not None:
        a, b = (fit.take(order).noting("Rows were put in time order.") for fit in (a, b))
    if tau and a.weights is not None:
        a, b = _repeat_rows(a), _repeat_rows(b)
    if isinstance(tau, str):
        tau = choose_tau(a.loss - b.loss)
        if not a.batch_shape:
            tau = int(tau)
            note = f"The rows are taken as a time series, and tau = {tau} was chosen from them. Pass tau= to set it."
            a, b = a.noting(note), b.noting(note)
    return Contrast(a, b, Dependence(a.rows, tau, clusters, a.weights))


def _repeat_rows(fit: Fit) -> Fit:
    if fit.weights is None:
        return fit
    if fit.nobs > MAX_REPEATED_ROWS:
        raise ComparisonError(f"With lags, the weights may add up to at most {MAX_REPEATED_ROWS:,} rows. Pass tau=0.")
    fit = fit.take(np.repeat(np.arange(fit.rows), fit.weights.astype(int)))
    model = fit.model and replace(fit.model, loss=fit.model.loss.unweighted())
    return replace(fit, weights=None, model=model)


def refuse_failure(result: Comparison) -> None:
    if result.status == Status.OK:
        return
    contrast, status = result.contrast, Status(result.status)
    for letter, fit, own in zip("AB", (contrast.a, contrast.b), contrast.fit_statuses, strict=True):
        if own == status:
            finite = np.isfinite(fit.loss) & np.isfinite(fit.score_series).all(-2)
            bad: Any = np.flatnonzero(~finite) if finite.any() and status == Status.NOT_FINITE else []
            where = f" (see {name_rows(bad if fit.index is None else fit.index[bad])})" if len(bad) else ""
            name = f"Model {letter}" + (f" ({fit.name})" if fit.name else "")
            raise ComparisonError(f"{name} gives no verdict{where}: {EXPLANATIONS[status]}.")
    raise ComparisonError(f"There is no verdict: {EXPLANATIONS[status]}.")


def refuse_too_few_rows(result: Comparison) -> None:
    contrast = result.contrast
    dependence, size = contrast.dependence, max(contrast.a.n_params, contrast.b.n_params)
    if result.nobs <= size:
        raise ComparisonError(
            f"A model has {size} parameters but only {result.nobs} rows. It needs more rows than parameters."
        )
    # Even a difference that is the same on every row has an uncentred Z^2 of only 1 / linked_share.
    needed = normal_critical_value(result.alpha) ** 2 if result.method == "drmst" else 2
    if result.method != "diebold_mariano":
        needed = max(needed, normal_critical_value(0.05) ** 2)
    if dependence.linked_share * needed >= 1:
        if dependence.clusters is not None:
            cause, remedy = f"{dependence.blocks:.0f} clusters of these sizes are too few", "more clusters"
        elif result.tau:
            cause, remedy = f"tau = {result.tau} is too large for {result.nobs} rows", "a smaller tau or more rows"
        else:
            cause, remedy = f"{result.nobs} rows are too few", "more rows"
        raise ComparisonError(
            f"{cause}: no data could give a sound rejection at alpha = {result.alpha:g}. Use {remedy}."
        )

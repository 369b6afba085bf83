"""Which rows are linked: from `tau` and what the fits say of their rows, to a `Contrast`."""

from dataclasses import replace
from numbers import Integral

import numpy as np

from drmst.core.dependence import Dependence, choose_tau
from drmst.core.fit import Fit
from drmst.core.rows import Rows
from drmst.core.status import ComparisonError
from drmst.inference.alignment import one_to_one
from drmst.inference.contrast import Contrast

MAX_ADDED_ROWS = 2_000_000  # by repeating rows as their weights say


def check_tau(tau: object) -> None:
    whole = isinstance(tau, Integral) and not isinstance(tau, bool) and 0 <= int(tau) < 2**40
    if not (whole or tau is None or (isinstance(tau, str) and tau == "auto")):
        raise ComparisonError(f"tau must be a whole number from 0, 'auto' or None, not {tau!r}.")


def make_contrast(a: Fit, b: Fit, tau: int | str | None) -> Contrast:
    """Settle how the rows of two aligned fits depend on each other."""
    groups = [fit.clusters for fit in (a, b) if fit.clusters is not None]
    if groups and not tau:
        first, last = (np.unique(codes, return_inverse=True)[1] for codes in (groups[0], groups[-1]))
        if not one_to_one(first, last):
            raise ComparisonError("The two fits have different clusters. Say which to use with cluster=.")
        if tau is None and any(fit.rows.least_tau and fit.clusters is None for fit in (a, b)):
            raise ComparisonError("One fit has clusters and the other HAC lags. Say which to use: cluster= or tau=.")
        return Contrast(a, b, Dependence(Rows(a.rows.size, weights=a.weights, clusters=first)))
    if tau is None:
        tau = "auto" if a.time_series or b.time_series else 0
    if tau and (order := a.rows.time_order) is not None:
        a, b = (fit.take(order).noting("Rows were put in time order.") for fit in (a, b))
    if tau and a.weights is not None:
        a, b = _repeat_rows(a), _repeat_rows(b)
    rows = Rows(a.rows.size, weights=a.weights)
    if not isinstance(tau, str):
        return Contrast(a, b, Dependence(rows, int(tau)))
    least = max(a.rows.least_tau, b.rows.least_tau)
    chosen = np.maximum(choose_tau(a.loss - b.loss), least)
    if a.batch_shape:
        return Contrast(a, b, Dependence(rows, chosen))
    source = "is the maxlags of a HAC fit" if chosen == least > 0 else "was chosen from them"
    note = f"The rows are taken as a time series, and tau = {chosen} {source}. Pass tau= to set it."
    return Contrast(a.noting(note), b.noting(note), Dependence(rows, int(chosen)))


def _repeat_rows(fit: Fit) -> Fit:
    if fit.weights is None:
        return fit
    if fit.nobs - fit.rows.size > MAX_ADDED_ROWS:
        raise ComparisonError(
            f"With lags, rows are repeated as their weights say, which may add at most {MAX_ADDED_ROWS:,} rows. "
            "Pass tau=0, or cluster= for groups of dependent rows."
        )
    fit = fit.take(np.repeat(np.arange(fit.rows.size), fit.weights.astype(int)))
    return replace(fit, rows=replace(fit.rows, weights=None), model=fit.model and fit.model.unweighted())

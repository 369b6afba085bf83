"""Whether arrays made elsewhere can be what they are said to be: losses, their gradients and a mean Hessian."""

import numpy as np

from drmst.fit import Fit
from drmst.numerics.compiled import Array
from drmst.status import ComparisonError

SAMPLED_REPLICATIONS = 9  # a slip in the code that made a batch shows in most of them
FEWEST_ROWS = 20
# Bounds on `_reach`. A sound loss has several times the spread of its lower half, and less than its largest value.
LEAST_REACH, MOST_REACH = 0.25, 10.0
CLEAR_CORRELATION = 0.6


def check_plausible(a: Fit, b: Fit) -> None:
    """For two fits on the same rows."""
    with np.errstate(all="ignore"):
        _check_signs(a, b)
        for letter, fit, other in (("A", a, b), ("B", b, a)):
            if fit.status is None and fit.n_params and fit.rows >= FEWEST_ROWS:
                places = np.ndindex(fit.batch_shape)
                slips = [_slip(fit, other, at) for at, _ in zip(places, range(SAMPLED_REPLICATIONS), strict=False)]
                if slip := max(slips, key=slips.count):
                    raise ComparisonError(
                        f"Model {letter} gives no verdict: {slip}. A Fit takes each row's loss (minus the "
                        "log-likelihood), each row's gradient of it, and the Hessian of the mean loss. If these are "
                        "right, vouch for them with status=drmst.Status.OK."
                    )


def _check_signs(a: Fit, b: Fit) -> None:
    plain = [fit.loss for fit in (a, b) if fit.score is None and fit.kind == "unstated"]
    if any(np.fmax.reduce(loss, None) <= 0 > np.fmin.reduce(loss, None) for loss in plain):
        sign = "are never positive"
    elif plain and all(map(_like_log_densities, plain)):
        sign = "are mostly negative, with a long lower tail"
    else:
        return
    raise ComparisonError(
        f"The values {sign}, so they may be log-likelihoods or scores such as scikit-learn's, and reading those as "
        "losses would reverse the verdict. If higher is better, negate them: compare(-a, -b). If they are losses, "
        "so that lower is better, pass each as drmst.Fit(losses, kind='other', time_series=True)."
    )


def _like_log_densities(values: Array) -> bool:
    """A log density has a ceiling and a long lower tail. A loss has a floor and a long upper one."""
    if np.count_nonzero(values < 0) <= values.size / 2:
        return False
    centred = values - np.nanmean(values)
    return bool(np.nanmean(centred**3) < -(np.nanmean(centred**2) ** 1.5))


def _slip(fit: Fit, other: Fit, at: tuple[int, ...]) -> str:
    """What is wrong with one replication, if anything can be told.

    A sound loss can have a spread that its scores do not explain, from terms that no parameter touches. So a short
    reach counts only if the rows' losses rise with their scores, or if it is short of the models' difference too.
    """
    assert fit.hessian is not None
    if (np.diagonal(fit.hessian[at]) < 0).all():
        return "its Hessian is not positive definite but negative, as that of a log-likelihood is"
    loss, reach = fit.loss[at], _reach(fit, at)
    if not np.isfinite(reach + loss.sum() + fit.whitener[at].sum()) or reach == 0:
        return ""  # the comparison reports these
    if reach > MOST_REACH * np.abs(loss).max():
        return "its Hessian is far too small for its losses and scores, as if it were inverted or a covariance matrix"
    spread = loss.std()
    if reach < LEAST_REACH * spread and reach < LEAST_REACH * _lower_spread(loss):
        both_short = max(reach, _reach(other, at)) < LEAST_REACH * _lower_spread(np.abs(loss - other.loss[at]))
        if both_short or _rise_with_scores(fit, at) > CLEAR_CORRELATION:
            return (
                "its Hessian is far too large for its losses and scores, as if it were summed over the rows "
                f"(divide it by {fit.nobs:,}) or the scores were divided by their number"
            )
    if np.mean(loss < 0) > 0.9 and reach > LEAST_REACH * spread and _rise_with_scores(fit, at) < -CLEAR_CORRELATION:
        return "its losses are negative and fall as its scores grow, as log-likelihoods do (negate them)"
    return ""


def _reach(fit: Fit, at: tuple[int, ...]) -> float:
    """The largest mean squared score over curvature: about twice what a row would gain from parameters of its own.

    It is in the units of the loss, whatever those of the parameters, and needs no likelihood to be right.
    """
    assert fit.hessian is not None
    scores = fit.score_series[at]
    squares = np.vecdot(scores if fit.weights is None else scores * fit.weights, scores) / fit.nobs
    return float((squares / np.diagonal(fit.hessian[at])).max(initial=0))


def _lower_spread(values: Array) -> float:
    """Outliers, which a robust loss keeps out of its scores, do not touch it."""
    return float(np.ptp(np.quantile(values, [0.1, 0.5])))


def _rise_with_scores(fit: Fit, at: tuple[int, ...]) -> float:
    """The rank correlation of the rows' losses with the lengths of their whitened scores."""
    from scipy.stats import rankdata

    rows = slice(None, None, 1 + fit.rows // 10_000)
    lengths = np.square(fit.whitener[at] @ fit.score_series[at][:, rows]).sum(0)
    return float(np.corrcoef(rankdata([fit.loss[at][rows], lengths], axis=1))[0, 1])

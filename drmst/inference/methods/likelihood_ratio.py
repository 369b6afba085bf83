"""Likelihood-ratio tests for nested models. They can select only the larger one."""

import numpy as np

from drmst import weighted_chi2
from drmst.core.status import ComparisonError, Status, flag
from drmst.inference.contrast import Contrast
from drmst.inference.outcome import Expansion, Method, Options, Outcome
from drmst.models.limits import at_infinity
from drmst.models.nesting import has_design, with_constant_zero_part


def robust_lr(contrast: Contrast, options: Options) -> Outcome:
    """Vuong's (1989) weighted chi-square law, which needs neither model to be right."""
    a, b, nesting = contrast.a, contrast.b, contrast.nesting
    if nesting is not None and nesting.boundaries:
        raise ComparisonError(
            "The smaller model lies on a boundary of the larger, where robust_lr's law fails. Use boundary_lr."
        )
    if (
        nesting is None
        and (a.n_params == b.n_params or (has_design(a) and has_design(b)))
        and not contrast.identical.all()
    ):
        raise ComparisonError("robust_lr is for nested models, and these are not nested. Use method='auto'.")
    larger = -1 if a.n_params > b.n_params else 1
    gain = np.maximum(2 * contrast.nobs * larger * contrast.gap, 0)
    weights = larger * contrast.uncentred.eigenvalues
    # An extra estimate at infinity has no scores to weigh it by, yet it adds to the gain. It counts as in Wilks' law.
    lost = larger * (at_infinity(b).sum(-1) - at_infinity(a).sum(-1))
    if most := np.max(lost, initial=0):
        weights = np.concatenate([weights, np.arange(most) < lost[..., None]], -1)
    pvalue = np.where(gain == 0, 1.0, weighted_chi2.sf(gain, weights))
    return Outcome(contrast.gap, larger * gain, pvalue, contrast.uncentred, True, details={"weights": weights})


def boundary_lr(contrast: Contrast, options: Options) -> Outcome:
    """Against (chi2(k) + chi2(k - 1)) / 2 for k extra parameters, whose null is that the smaller model is right.

    The law is exact in the limit when one parameter is on a boundary, and an upper bound for more.
    """
    nesting = contrast.nesting
    if nesting is None or not nesting.boundaries:
        raise ComparisonError(
            "boundary_lr is for a count model against its negative binomial or zero-inflated extension. "
            "Use method='auto'."
        )
    small, big = (contrast.a, contrast.b)[:: nesting.larger]
    # Without extra zeros, the regressors that would explain them have no meaning, and no law holds for them.
    tested = Contrast(small, with_constant_zero_part(big, small), contrast.dependence)
    small_status, big_status = tested.fit_statuses
    # Running off to "no extra zeros" is what the larger model does under the null.
    settled = np.isin(big_status, [Status.OK, Status.DIVERGED, Status.SINGULAR])
    status = flag(small_status, ~settled, big_status)
    gain = 2 * contrast.nobs * tested.gap
    extra = tested.b.n_params - small.n_params
    weights = np.ones((*gain.shape, extra))
    if not contrast.dependence.independent:
        # Dependence scales the terms. The estimate is noisy near the boundary, so it may only raise them.
        weights = np.fmax(weights, tested.uncentred.eigenvalues[..., -extra:])
    fewer = weighted_chi2.sf(gain, weights[..., 1:]) if extra > 1 else 0
    gain = np.where(gain < 1e-6, 0.0, gain)
    pvalue = np.where(gain == 0, 1.0, (weighted_chi2.sf(gain, weights) + fewer) / 2)
    return Outcome(contrast.gap, nesting.larger * gain, pvalue, status=status, details={"weights": weights})


ROBUST_LR = Method(
    robust_lr,
    "the robust likelihood-ratio test for nested models",
    name="robust_lr",
    needs_scores=True,
    power=Expansion(likelihood_ratio=True),
)
BOUNDARY_LR = Method(
    boundary_lr,
    "the likelihood-ratio test for models nested on a boundary",
    name="boundary_lr",
    needs_scores=True,
    caveat="Its null is that the smaller model is right. Extra zeros are tested at one rate for all rows.",
    power=None,
)

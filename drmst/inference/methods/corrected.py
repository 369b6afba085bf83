"""Golden's two stages with a second stage that holds its level in modest samples. docs/theory.md derives it."""

from dataclasses import replace

import numpy as np
from scipy import special

from drmst.core.dependence import Dependence
from drmst.core.fit import Fit
from drmst.inference.contrast import Contrast
from drmst.inference.methods.two_stage import GOLDEN
from drmst.inference.outcome import Expansion, Method, Options, Outcome
from drmst.inference.penalties import penalty_gap
from drmst.numerics.compiled import Array


def corrected(contrast: Contrast, options: Options) -> Outcome:
    long_run, n = contrast.uncentred, contrast.nobs
    dependence, stage_one = long_run.dependence, long_run.variance_test
    # Fitted scores and centred losses sum to zero, which hides this share of their covariance.
    visible = 1 - dependence.linked_share
    difference = contrast.gap + penalty_gap("bias", long_run) / visible

    # The jackknife's pseudo-values: each row's loss, plus what it gained by helping to fit the model.
    leverage = _leverage(contrast.a, dependence) - _leverage(contrast.b, dependence)
    pseudo = contrast.rows + leverage / 2
    pseudo -= dependence.mean(pseudo)[..., None]
    terms = dependence.variance_terms(pseudo)
    if dependence.lagged and (negative := dependence.mean(terms) <= 0).any():
        terms = replace(dependence, bartlett=negative | dependence.bartlett).variance_terms(pseudo)
    jackknife = dependence.mean(terms)

    # The jackknife counts the noise of estimating the parameters twice; at most half of it can be that.
    twice_counted = np.maximum(stage_one.weights.sum(-1) / n - dependence.variance(leverage), 0) / 2
    variance = np.maximum(jackknife / visible - twice_counted, jackknife / visible / 2)

    # Satterthwaite's degrees of freedom. The terms overlap, so they depend on each other for twice as long.
    terms -= jackknife[..., None]
    unsteadiness = replace(dependence, tau=2 * dependence.tau, bartlett=True).variance(terms) / n
    df = np.maximum(np.fmin(2 * (visible * variance) ** 2 / unsteadiness, 1 / dependence.linked_share - 1), 1)

    error = np.sqrt(variance / n)
    t, margin = difference / error, -special.stdtrit(df, options.alpha / 2) * error
    pvalue = 2 * special.stdtr(df, -np.abs(t))
    return Outcome(
        difference, t, pvalue, long_run, True, stage_one if options.pretest else None, margin, details={"df": df}
    )


def _leverage(fit: Fit, dependence: Dependence) -> Array:
    """s_i' A^-1 (the sum of the scores that depend on row i) / n. These add up to tr(A^-1 B)."""
    white = fit.whitener @ fit.score_series
    return np.einsum("...pn,...pn->...n", white, dependence.linked_sums(white)) / dependence.nobs


CORRECTED = Method(
    corrected,
    "an extension of Golden's test for modest samples",
    name="corrected",
    needs_scores=True,
    beside=GOLDEN,
    power=Expansion(added_noise=-0.5),
)

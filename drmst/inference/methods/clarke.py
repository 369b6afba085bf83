"""Clarke's (2007) sign test on the row differences."""

import numpy as np
from scipy import special

from drmst.inference.contrast import Contrast
from drmst.inference.outcome import Method, Options, Outcome, normal_pvalue
from drmst.inference.penalties import penalty_gap


def clarke(contrast: Contrast, options: Options) -> Outcome:
    dependence = contrast.dependence
    penalty = contrast.gap - contrast.mean + penalty_gap(options.penalty, contrast.uncentred)
    rows = contrast.rows + penalty[..., None]
    signs = np.sign(rows)
    signs[np.abs(rows) <= 1e-9 * np.abs(contrast.a.loss)] = 0  # rows on which the models agree, but for rounding
    lead = np.round(contrast.nobs * dependence.mean(signs))
    count = np.round(contrast.nobs * dependence.mean_product(signs, signs))
    variance = contrast.nobs * dependence.variance(signs)
    z, fewer = lead / np.sqrt(np.where(variance > 0, variance, np.maximum(count, 1))), (count - np.abs(lead)) / 2
    exact = np.where(lead == 0, 1.0, np.minimum(2 * special.betainc(count - fewer, fewer + 1, 0.5), 1))
    # The binomial law needs independent signs.
    pvalue = np.where(np.equal(dependence.tau, 0) & (dependence.clusters is None), exact, normal_pvalue(z))
    details = {"rows_favouring_a": (count - lead) / 2, "rows_favouring_b": (count + lead) / 2}
    return Outcome(contrast.mean + penalty, z, pvalue, details=details)


CLARKE = Method(
    clarke,
    "Clarke's sign test",
    "none",
    name="clarke",
    caveat="Its null is a zero median difference between the row losses, not equal risk.",
    power=None,
)

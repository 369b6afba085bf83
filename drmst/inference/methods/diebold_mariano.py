"""Diebold and Mariano's test, with the small-sample factor of Harvey, Leybourne and Newbold."""

import numpy as np
from scipy import special

from drmst.inference.contrast import Contrast
from drmst.inference.outcome import Options, Outcome


def diebold_mariano(contrast: Contrast, options: Options) -> Outcome:
    dependence = contrast.dependence
    # For lags, 1 - linked_share is their (n + 1 - 2h + h (h - 1) / n) / n at the horizon h = tau + 1.
    error = np.sqrt(contrast.centred.variance / (contrast.nobs * (1 - dependence.linked_share)))
    df = (contrast.nobs if dependence.clusters is None else 1 / dependence.linked_share) - 1
    t = contrast.mean / error
    margin = -special.stdtrit(df, options.alpha / 2) * error
    return Outcome(
        contrast.mean, t, 2 * special.stdtr(df, -np.abs(t)), contrast.centred, margin=margin, details={"df": df}
    )

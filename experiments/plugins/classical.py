"""The textbook test, as a method of one's own, to stand beside the built-in ones."""

import numpy as np
from scipy import special

from drmst.core.fit import Fit
from drmst.numerics.compiled import Array
from experiments import batched


@batched
def likelihood_ratio(a: Fit, b: Fit, tau: int | Array) -> tuple[Array, Array]:
    """Wilks's chi-square test of nested likelihoods. It takes the rows as independent and the larger model as right."""
    extra = b.n_params - a.n_params
    gain = np.maximum(2 * np.sign(extra) * (a.loss - b.loss).sum(-1), 0)
    return np.sign(extra) * gain, special.chdtrc(abs(extra), gain)

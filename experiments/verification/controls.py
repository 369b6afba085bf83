"""A deliberately wrong test, which the pass rules must catch."""

import drmst
from drmst.inference.outcome import normal_pvalue
from drmst.numerics.compiled import Array, Numbers
from experiments import batched


@batched
def mis_scaled(a: drmst.Fit, b: drmst.Fit, tau: int) -> tuple[Numbers, Array]:
    z = 1.5 * drmst.compare(a, b, tau=tau, penalty="none", pretest=False).difference_test.statistic
    return z, normal_pvalue(z)

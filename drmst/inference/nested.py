"""What the tests of nested models share."""

import numpy as np
from scipy import special

from drmst.core.status import ComparisonError, Status, flag
from drmst.inference.contrast import Contrast
from drmst.inference.outcome import normal_margin
from drmst.models.nesting import has_design
from drmst.numerics.compiled import Array


def larger_side(contrast: Contrast, method: str) -> int:
    """-1 if A contains B away from any boundary, and 1 if B so contains A. Unknown forms are taken on trust."""
    a, b, nesting = contrast.a, contrast.b, contrast.nesting
    if nesting is not None and nesting.boundaries:
        raise ComparisonError(
            f"The smaller model lies on a boundary of the larger, where {method}'s law fails. Use boundary_lr."
        )
    apart = a.n_params == b.n_params or (has_design(a) and has_design(b))
    if nesting is None and apart and not contrast.identical.all():
        raise ComparisonError(f"{method} is for nested models, and these are not nested. Use method='auto'.")
    return -1 if a.n_params > b.n_params else 1


def status_near_boundary(small: Array, big: Array) -> Array:
    """From the two fits' statuses. Running off to "no extra zeros" is what the larger model does under the null."""
    return flag(small, ~np.isin(big, [Status.OK, Status.DIVERGED, Status.SINGULAR]), big)


def gain_interval(
    contrast: Contrast, larger: int, pvalue: Array, size: Array | int, alpha: float, statistic: Array
) -> tuple[Array, Array]:
    """An interval for the gap that reaches zero just when the test does not reject.

    The root of the gap is a distance between estimates, in `size` dimensions, and the interval is the nearest and
    farthest point of a confidence ball. `statistic`, on the chi-square scale, gives that ball's radius.
    """
    gain, critical = np.maximum(larger * contrast.gap, 0), special.chdtri(size, alpha)
    margin = normal_margin(contrast, alpha)
    nearest = np.maximum(1 - np.sqrt(critical / special.chdtri(size, np.maximum(pvalue, 1e-300))), 0) ** 2
    low = gain * np.fmin(nearest, np.fmax(1 - margin / gain, np.exp(-margin / gain) / 2))
    unit = np.where(statistic > 1e-6, gain / statistic, 0.5 / contrast.nobs)
    high = np.fmax((np.sqrt(gain) + np.sqrt(critical * unit)) ** 2, gain + margin)
    return (low, high) if larger > 0 else (-high, -low + 0.0)

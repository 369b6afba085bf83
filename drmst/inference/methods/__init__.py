"""Methods turn two fits into an `Outcome`."""

import numpy as np

from drmst.inference.contrast import Contrast
from drmst.inference.methods.clarke import CLARKE
from drmst.inference.methods.corrected import CORRECTED
from drmst.inference.methods.diebold_mariano import DIEBOLD_MARIANO
from drmst.inference.methods.likelihood_ratio import BOUNDARY_LR, ROBUST_LR
from drmst.inference.methods.nondegenerate import NONDEGENERATE
from drmst.inference.methods.ratio import RATIO
from drmst.inference.methods.two_stage import GOLDEN, VUONG
from drmst.inference.outcome import Method

METHODS = {
    method.name: method
    for method in (GOLDEN, VUONG, CORRECTED, NONDEGENERATE, ROBUST_LR, BOUNDARY_LR, DIEBOLD_MARIANO, CLARKE, RATIO)
}

# On dependent rows, robust_lr rejects over 9% of true nulls at nominal 5% unless the sample is worth this
# many independent stretches, plus so many for each extra parameter. docs/choosing.md has the simulation.
LR_STRETCHES, LR_STRETCHES_PER_PARAMETER = 30, 10


def takes_penalty(method: object) -> bool:
    """False for anything but the name of a built-in method that has one."""
    return isinstance(method, str) and method in METHODS and METHODS[method].default_penalty is not None


def automatic_method(contrast: Contrast, *, two_stages: bool = False) -> Method:
    """The method that `auto` stands for. `two_stages` is for a caller who set an option of Golden's test."""
    if not contrast.has_scores:
        return GOLDEN if two_stages else DIEBOLD_MARIANO
    nesting = contrast.nesting
    if nesting is None:
        return GOLDEN if two_stages else CORRECTED
    extra = abs(contrast.a.n_params - contrast.b.n_params)
    needed = LR_STRETCHES + LR_STRETCHES_PER_PARAMETER * extra
    short = not contrast.dependence.independent and np.min(contrast.dependence.blocks) < needed
    if two_stages or (short and not nesting.boundaries):
        return GOLDEN
    return BOUNDARY_LR if nesting.boundaries else ROBUST_LR

"""Methods turn two fits into an `Outcome`."""

import numpy as np

from drmst.inference.contrast import Contrast
from drmst.inference.methods.clarke import clarke
from drmst.inference.methods.corrected import corrected
from drmst.inference.methods.diebold_mariano import diebold_mariano
from drmst.inference.methods.likelihood_ratio import boundary_lr, robust_lr
from drmst.inference.methods.nondegenerate import nondegenerate
from drmst.inference.methods.ratio import ratio
from drmst.inference.methods.two_stage import golden, vuong
from drmst.inference.outcome import Method

METHODS = {
    "drmst": Method(golden, "Golden's two-stage test", "bias"),
    "vuong": Method(vuong, "Vuong's two-stage test", "none"),
    "corrected": Method(corrected, "an extension of Golden's test for modest samples", needs_scores=True),
    "nondegenerate": Method(nondegenerate, "Shi's nondegenerate test", needs_scores=True),
    "robust_lr": Method(robust_lr, "the robust likelihood-ratio test for nested models", needs_scores=True),
    "boundary_lr": Method(
        boundary_lr,
        "the likelihood-ratio test for models nested on a boundary",
        needs_scores=True,
        caveat="Its null is that the smaller model is right. Extra zeros are tested at one rate for all rows.",
    ),
    "diebold_mariano": Method(diebold_mariano, "the Diebold-Mariano test"),
    "clarke": Method(
        clarke,
        "Clarke's sign test",
        "none",
        caveat="Its null is a zero median difference between the row losses, not equal risk.",
    ),
    "ratio": Method(
        ratio,
        "the calibrated RSS-ratio rule",
        needs_scores=True,
        always_selects=True,
        caveat="It always selects a model, and has no p-value.",
    ),
}

# On dependent rows, robust_lr rejects over 9% of true nulls at nominal 5% unless the sample is worth this
# many independent stretches, plus so many for each extra parameter. docs/choosing.md has the simulation.
LR_STRETCHES, LR_STRETCHES_PER_PARAMETER = 30, 10


def takes_penalty(method: object) -> bool:
    """False for anything but the name of a built-in method that has one."""
    return isinstance(method, str) and method in METHODS and METHODS[method].default_penalty is not None


def automatic_method(contrast: Contrast, *, two_stages: bool = False) -> str:
    """The method that `auto` stands for. `two_stages` is for a caller who set an option of Golden's test."""
    if not contrast.has_scores:
        return "drmst" if two_stages else "diebold_mariano"
    nesting = contrast.nesting
    if nesting is None:
        return "drmst" if two_stages else "corrected"
    extra = abs(contrast.a.n_params - contrast.b.n_params)
    needed = LR_STRETCHES + LR_STRETCHES_PER_PARAMETER * extra
    short = not contrast.dependence.independent and np.min(contrast.dependence.blocks) < needed
    if two_stages or (short and not nesting.boundaries):
        return "drmst"
    return "boundary_lr" if nesting.boundaries else "robust_lr"

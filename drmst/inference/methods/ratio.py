"""Select the smaller of two linear models if RSS_smaller / RSS_larger < c1*, calibrated to their designs."""

import numpy as np

from drmst import geometry
from drmst.core.fit import Fit
from drmst.core.status import ComparisonError, Status
from drmst.formulas.design import Index
from drmst.inference.contrast import Contrast
from drmst.inference.outcome import Method, Options, Outcome
from drmst.models.index_loss import IndexLoss
from drmst.models.model import model_of
from drmst.models.nesting import has_design
from drmst.numerics.compiled import Array
from drmst.numerics.linalg import cross_sums, whitener

SHARED = 1e-11  # 1 - cos(angle) of a direction that both models span


def ratio(contrast: Contrast, options: Options) -> Outcome:
    if not contrast.dependence.independent:
        raise ComparisonError("The ratio rule assumes independent rows. Use method='auto' with tau or cluster.")
    smaller = -1 if contrast.a.n_params <= contrast.b.n_params else 1  # the sign that favours it
    small, big = (contrast.a, contrast.b)[::-smaller]
    (first, y), (second, other_y) = _linear_part(small), _linear_part(big)
    if not np.allclose(y, other_y, 1e-9, 0, equal_nan=True):
        raise ComparisonError("The ratio rule needs the same response on the same scale. Use method='auto'.")
    cosines = _canonical_correlations(first, second, contrast.dependence.weights)
    cosines = np.broadcast_to(cosines, (contrast.mean.size, cosines.shape[-1]))
    sound = ((contrast.status == Status.OK) & ~contrast.identical).ravel()
    shared = (cosines > 1 - SHARED).sum(-1)
    threshold, details = np.full(sound.shape, np.nan), {}
    for count in np.unique(shared[sound]):
        d_small, d_big = len(first.names) - count, len(second.names) - count
        p_e = contrast.nobs - count - d_small - d_big
        if p_e < 1:
            raise ComparisonError("The ratio rule needs more rows than the two designs span together.")
        alike = sound & (shared == count)
        angles = np.arccos(cosines[alike, count:])
        threshold[alike] = geometry.calibrate_all_lengths(angles[:, 0] if d_small == 1 else angles, p_e, d_small, d_big)
        if not small.batch_shape:
            d_a, d_b = (d_small, d_big)[::-smaller]
            details = {"d_a": int(d_a), "d_b": int(d_b), "p_e": int(p_e), "angles": angles[0]}
    rss = _residual_square(small, first, y) / _residual_square(big, second, y)
    rss, threshold = rss.reshape(small.batch_shape), threshold.reshape(small.batch_shape)
    details = {"rss_ratio": rss, "c1_star": threshold, **details}
    return Outcome(contrast.gap, smaller * np.log(threshold / rss), np.full(rss.shape, np.nan), details=details)


def _linear_part(fit: Fit) -> tuple[Index, Array]:
    """The design, and the response less any offset."""
    model = model_of(fit) if has_design(fit) else None
    if not (model and model.family and model.family.is_linear and isinstance(model.loss, IndexLoss)) or any(
        variance.offset is not None for variance in model.indexes[1:]
    ):
        raise ComparisonError("The ratio rule is for two unweighted linear regressions. Use method='auto'.")
    index, y = model.indexes[0], model.loss.data[0]
    return Index(index.names, index.design), y if index.offset is None else y - index.offset


def _residual_square(fit: Fit, index: Index, y: Array) -> Array:
    return np.average((y - index.value(model_of(fit).start[:, : len(index.names)])) ** 2, -1, fit.weights)


def _canonical_correlations(first: Index, second: Index, weights: Array | None) -> Array:
    """Descending."""
    assert first.design is not None and second.design is not None
    left, right = (whitener(cross_sums(design, design, weights)) for design in (first.design, second.design))
    overlap = np.nan_to_num(left @ cross_sums(first.design, second.design, weights) @ right.mT)
    return np.minimum(np.linalg.svd(overlap, compute_uv=False), 1)


RATIO = Method(
    ratio,
    "the calibrated RSS-ratio rule",
    name="ratio",
    needs_scores=True,
    always_selects=True,
    caveat="It always selects a model, and has no p-value.",
    power=None,
)

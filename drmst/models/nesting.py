"""Whether one model is a special case of another, judged from families and column spaces."""

from dataclasses import dataclass

import numpy as np

from drmst.core.fit import Fit
from drmst.formulas.design import Index, spans
from drmst.models.arima import Arima, Lags
from drmst.models.families.base import FixedDispersion
from drmst.models.families.zeros import Hurdle, ZeroInflated
from drmst.models.index_loss import IndexLoss
from drmst.models.model import Model
from drmst.models.regression import fit_indexes


@dataclass(frozen=True)
class Nesting:
    larger: int  # -1 for A and 1 for B: the sign of a difference that favours it
    boundaries: int  # parameters of the larger model that lie on a boundary when it is the smaller one


def has_design(fit: Fit) -> bool:
    """Whether the model is a plain regression, so that failing to find nesting rules it out."""
    return _has_form(fit) and fit.model is not None and bool(fit.model.indexes)


def _has_form(fit: Fit) -> bool:
    return fit.model is not None and fit.model.family is not None and fit.model.regulariser is None


def find_nesting(a: Fit, b: Fit) -> Nesting | None:
    if a.model is None or b.model is None or a.n_params == b.n_params:
        return None
    larger = -1 if a.n_params > b.n_params else 1
    if not (_has_form(a) and _has_form(b)):
        inside, around = (_as_arima(a), _as_arima(b))[::larger]
        return Nesting(larger, 0) if around and inside and around.contains(inside) else None
    small, big = (a.model, b.model)[::larger]
    assert big.family is not None and small.family is not None
    boundaries = big.family.boundaries_to(small.family)
    if boundaries is None and isinstance(small.family, FixedDispersion):
        boundaries = big.family.boundaries_to(small.family.base)
    if boundaries is None:
        return None
    outer, inner = _moving_parts(big), _moving_parts(small)
    if isinstance(big.family, Hurdle) and not small.family.has_zero_part:
        inner = [inner[0], inner[0]]
    elif big.family.has_zero_part and not small.family.has_zero_part:
        outer = outer[:1]
    with np.errstate(all="ignore"):
        nested = len(outer) == len(inner) and all(map(spans, outer, inner))
    return Nesting(larger, boundaries) if nested and _same_scale(big, small) else None


def _as_arima(fit: Fit) -> Arima | None:
    """A Gaussian regression is an ARIMA model without lags."""
    if fit.arima or fit.batch_shape or fit.family_name != "gaussian" or not has_design(fit):
        return fit.arima
    assert fit.model is not None and isinstance(fit.model.loss, IndexLoss)
    mean = fit.model.indexes[0]
    if mean.design is None or any(index.offset is not None for index in fit.model.indexes):
        return None
    return Arima(fit.model.loss.data[0][0], np.ones(1), Lags(), Lags(), mean.design[0], frozenset())


def with_constant_zero_part(big: Fit, small: Fit) -> Fit:
    """`big` refitted with one chance of an extra zero for all rows, if `small` has no extra zeros."""
    assert big.model is not None and small.model is not None and big.response is not None
    family = big.model.family
    if not isinstance(family, ZeroInflated) or isinstance(small.model.family, ZeroInflated):
        return big
    constant = Index(("Intercept",), np.ones((1, 1, big.rows)))
    return fit_indexes(family, big.response, big.model.indexes[0], constant, weights=big.weights)


def _same_scale(big: Model, small: Model) -> bool:
    """False for a model of y against one of log(y)."""
    if isinstance(big.loss, IndexLoss) and isinstance(small.loss, IndexLoss):
        return np.allclose(big.loss.data[0], small.loss.data[0], 1e-9, 0, equal_nan=True)
    return True


def _moving_parts(model: Model) -> list[Index]:
    """The indexes that vary by row."""
    return [index for index in model.indexes if index.design is not None or index.offset is not None]

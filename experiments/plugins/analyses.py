"""A user's function as a pair, a penalty or a method. It gets copies, which it is free to change."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from drmst.adapters.inputs import make_fits
from drmst.adapters.registry import to_fit
from drmst.core.fit import Fit
from drmst.core.status import NotBatchable
from drmst.inference.alignment import align
from drmst.inference.contrast import Contrast
from drmst.inference.outcome import Method, Options, Outcome
from drmst.models.model import model_of
from drmst.models.specifications.base import DEFAULT_FAMILY
from drmst.numerics.compiled import Array
from drmst.results.comparison import Comparison
from experiments.dgps.base import CLUSTER, Data
from experiments.plugins.loading import is_batched

_BY_REPLICATION = ("loss", "score", "hessian", "params", "status", "response", "at_bound", "basis", "regulariser")


def clusters_of(data: Data) -> Array | None:
    """Codes from 0 for the column of clusters, which the replications of a batch must share."""
    if CLUSTER not in data:
        return None
    labels = np.atleast_2d(data[CLUSTER])
    if (labels != labels[0]).any():
        raise NotBatchable(f"The column {CLUSTER!r} has missing values, or differs between replications.")
    return np.unique(labels[0], return_inverse=True)[1]


@dataclass(frozen=True)
class FunctionPair:
    """`function(data)` returns two fits: `Fit` objects, fitted results or arrays of losses."""

    function: Callable[[Any], Any]
    models = None

    def fits(self, data: Data) -> tuple[Fit, Fit]:
        clusters = clusters_of(data)

        def fit(which: int | slice) -> tuple[Fit, Fit]:
            fits = self.function({name: column[which].copy() for name, column in data.items()})
            return align(*make_fits(list(map(to_fit, fits)), None, DEFAULT_FAMILY, None, clusters))

        if is_batched(self.function):
            return fit(slice(None))
        count, first = len(next(iter(data.values()))), fit(0)
        if count > 1 and any(part.model or part.weights is not None for part in first):
            raise NotBatchable("Each replication has a model or weights of its own.")
        a, b = zip(first, *map(fit, range(1, count)), strict=True)
        return _stacked(a), _stacked(b)


def _stacked(fits: Sequence[Fit]) -> Fit:
    present = [name for name in _BY_REPLICATION if getattr(fits[0], name) is not None]
    changes: dict[str, Any] = {name: np.stack([getattr(fit, name) for fit in fits]) for name in present}
    return replace(fits[0], **changes)


def _copied(fit: Fit, which: int | slice = slice(None)) -> Fit:
    values = {name: getattr(fit, name) for name in _BY_REPLICATION}
    changes: dict[str, Any] = {name: np.array(value[which]) for name, value in values.items() if np.ndim(value)}
    return replace(fit, **changes)


def one_replication(fit: Fit, r: int) -> Fit:
    model = fit.model and replace(model_of(fit).replications(np.array([r])), batch_shape=())
    return replace(_copied(fit, r), model=model)


def _call(function: Callable[..., Any], fits: tuple[Fit, ...], *rest: Any) -> list[Any]:
    """What the function returns for the whole batch, or for each replication."""
    if is_batched(function) or not fits[0].batch_shape:
        return [function(*map(_copied, fits), *rest)]
    count = len(fits[0].loss)
    others = [np.broadcast_to(value, count).tolist() for value in rest]
    return [function(*(one_replication(fit, r) for fit in fits), *(other[r] for other in others)) for r in range(count)]


@dataclass(frozen=True)
class OwnPenalty:
    function: Callable[[Fit], Any]

    def __call__(self, fit: Fit) -> Array:
        values = np.asarray(_call(self.function, (fit,)), float)
        return values.reshape(() if values.size == 1 else fit.batch_shape)


def own_method(function: Any, name: str) -> Method:
    """`function(a, b, tau)` returns a `Comparison`, or (statistic, p-value) with a negative statistic for A."""
    return Method(partial(_run_method, function), name)


def _run_method(function: Callable[..., Any], contrast: Contrast, options: Options) -> Outcome:
    found = _call(function, (contrast.a, contrast.b), contrast.dependence.tau)
    pairs = [(one.difference_test.statistic, one.pvalue) if isinstance(one, Comparison) else one for one in found]
    statistic, pvalue = (
        np.asarray(figure, float).reshape(contrast.a.batch_shape) for figure in zip(*pairs, strict=True)
    )
    valid = (pvalue >= 0) & (pvalue <= 1) & ~np.isnan(statistic)
    return Outcome(contrast.gap, statistic, np.where(valid, pvalue, np.nan))

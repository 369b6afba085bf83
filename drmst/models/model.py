"""A loss on data, and the one routine that turns it into a `Fit`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from drmst.fit import Fit
from drmst.models.design import Index, pick
from drmst.models.index_loss import RowTerms
from drmst.numerics.compiled import Array
from drmst.numerics.jet import Jet, as_jet, variables
from drmst.numerics.linalg import failed, whitener
from drmst.numerics.newton import TOLERANCE, Evaluation, Objective, Solution, Stop, held_on_bounds, minimise, without
from drmst.status import ComparisonError, Status, flag

if TYPE_CHECKING:
    from drmst.models.families.base import Family

Regulariser = Callable[[Mapping[str, Any], int], Any]


class Loss(Objective, Protocol):
    def row_terms(self, params: Array) -> RowTerms: ...

    def take(self, rows: Array | slice) -> Self: ...

    def unweighted(self) -> Self: ...


@dataclass(frozen=True)
class Ridge:
    """The penalty strength * sum(coefficient^2) / 2n, on all but intercepts and dispersions."""

    strength: float

    def __post_init__(self) -> None:
        if not 0 <= self.strength < np.inf:
            raise ComparisonError(f"The ridge strength must be zero or more, not {self.strength}.")

    def __call__(self, params: Mapping[str, Any], nobs: int) -> Any:
        slopes = (value for name, value in params.items() if not name.endswith(("Intercept", ">")))
        return sum(value**2 for value in slopes) * (self.strength / (2 * nobs))


@dataclass(frozen=True, eq=False)
class Model:
    """Everything needed to fit, and later to refit. Arrays have one leading axis of replications.

    `start` is in the loss's own coordinates; the parameters in `names` are `basis` @ those.
    `family`, `indexes` and `terms` describe the model's form, from which nesting is recognised.
    """

    loss: Loss
    start: Array
    names: tuple[str, ...]
    nobs: int
    batch_shape: tuple[int, ...] = ()
    bounds: tuple[Array, Array] | None = None
    basis: Array | None = None
    regulariser: Regulariser | None = None
    tolerance: float = TOLERANCE
    family: Family | None = None
    terms: frozenset[str] = frozenset()

    @property
    def indexes(self) -> tuple[Index, ...]:
        return getattr(self.loss, "indexes", ())

    def take(self, rows: Array | slice) -> Model:
        return replace(self, loss=self.loss.take(rows))

    def replications(self, which: Array) -> Model:
        return replace(self, loss=self.loss.replications(which), start=self.start[which], basis=pick(self.basis, which))

    def fit(self, status: Array | int = Status.OK, solved: RowTerms | None = None, **description: Any) -> Fit:
        """Minimise. `status` holds failures already known; `description` goes to the `Fit`.

        If `start` is the minimum, from a closed form, `solved` holds the terms there.
        """
        with np.errstate(all="ignore"):
            objective = self.loss if self.regulariser is None else _Regularised(self)
            solution = None if solved else minimise(objective, self.start, self.bounds, self.tolerance)
            estimate = self.start if solution is None else solution.params
            plain, loss, score = solved or self.loss.row_terms(estimate)
            total = plain if self.regulariser is None else _Regularised(self).add(plain, estimate)
            hessian, held = plain.hessian, None
            if self.bounds is not None:
                # A parameter held on its bound does not move with the sample, so it has no score.
                held = held_on_bounds(estimate, total.gradient, self.bounds)
                score[held] = 0
                hessian = without(hessian, held)
            status = _judge(np.asarray(status), total, hessian, solution)
            params = self.parameters(estimate)

        def shaped(array: Array) -> Array:
            return array.reshape(self.batch_shape + array.shape[1:])

        return Fit(
            shaped(loss),
            shaped(score).mT,
            shaped(hessian),
            params=shaped(params),
            param_names=self.names,
            status=shaped(status),
            bounds=self.bounds,
            at_bound=None if held is None else shaped(held),
            basis=None if self.basis is None else shaped(np.broadcast_to(self.basis, hessian.shape)),
            regulariser=0.0 if self.regulariser is None else shaped(total.value - plain.value),
            model=replace(self, start=estimate),
            **description,
        )

    def parameters(self, coordinates: Array) -> Array:
        return coordinates if self.basis is None else np.matvec(self.basis, coordinates)


def _judge(status: Array, end: Evaluation, hessian: Array, solution: Solution | None) -> Array:
    status = flag(status, ~np.isfinite(end.value + end.gradient.sum(-1)), Status.NOT_FINITE)
    if solution is not None:
        # At a true minimum the last, tiny step leaves the curvature as it was. On the way to infinity
        # the loss flattens, and each step takes most of the curvature away.
        step, hessians = solution.last_step, np.stack([solution.last_hessian, end.hessian])
        along_step = np.einsum("rj,trjk,rk->tr", step, hessians, step)[..., None]
        before, after = np.concatenate([along_step, np.diagonal(hessians, 0, -2, -1)], -1)
        fading = ((after < 0.7 * before) & (after > 0.05 * before)).any(-1)
        status = flag(status, solution.stop == Stop.BAD_START, Status.NOT_FINITE)
        status = flag(status, fading, Status.DIVERGED)
        status = flag(status, solution.stop == Stop.GAVE_UP, Status.NOT_CONVERGED)
    return flag(status, failed(whitener(hessian)), Status.SINGULAR)


@dataclass(frozen=True)
class _Regularised:
    """The mean loss plus the model's regulariser."""

    model: Model

    def evaluate(self, params: Array) -> Evaluation:
        return self.add(self.model.loss.evaluate(params), params)

    def replications(self, which: Array) -> _Regularised:
        return _Regularised(self.model.replications(which))

    def add(self, plain: Evaluation, coordinates: Array) -> Evaluation:
        model = self.model
        assert model.regulariser is not None
        params = dict(zip(model.names, variables(model.parameters(coordinates).T), strict=True))
        penalty: Jet = as_jet(model.regulariser(params, model.nobs))
        gradient, hessian = np.zeros_like(plain.gradient), np.zeros_like(plain.hessian)
        for j, slope in penalty.first.items():
            gradient[:, j] = slope
        for (j, k), curvature in penalty.second.items():
            hessian[:, j, k] = hessian[:, k, j] = curvature
        if model.basis is not None:
            gradient, hessian = np.vecmat(gradient, model.basis), model.basis.mT @ hessian @ model.basis
        return Evaluation(plain.value + penalty.value, plain.gradient + gradient, plain.hessian + hessian, plain.unit)

"""What a fit minimises, and the certificate that it has."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from drmst.core.status import ComparisonError, Status, flag
from drmst.formulas.design import pick
from drmst.models.index_loss import RowTerms
from drmst.numerics.compiled import Array
from drmst.numerics.jet import Jet, Operand, as_jet, variables
from drmst.numerics.linalg import failed, whitener
from drmst.numerics.newton import (
    MAX_EVALUATIONS,
    TOLERANCE,
    Bounds,
    Evaluation,
    Solution,
    held_on_bounds,
    holding,
    is_stationary,
    minimise,
    without,
)

Regulariser = Callable[[Mapping[str, Jet], int], Operand]


class Loss(Protocol):
    def evaluate(self, params: Array) -> Evaluation: ...

    def replications(self, which: Array) -> Self: ...

    def row_terms(self, params: Array) -> RowTerms: ...

    def take(self, rows: Array | slice) -> Self: ...

    def unweighted(self) -> Self: ...

    def holding(self, held: Array) -> Self: ...


class Parameters(dict[str, Jet]):
    """What a regulariser is given: the parameters by name, and those that are no intercept or dispersion."""

    slopes: list[Jet]


@dataclass(frozen=True)
class Ridge:
    """The regulariser strength * sum(coefficient^2) / 2n, on all but intercepts and dispersions.

    Parameters
    ----------
    strength : float
        Zero or more. For a likelihood, it is the precision of a normal prior on each coefficient.

    Examples
    --------
    >>> import drmst
    >>> data = {"y": [1.0, 3.0, 2.0, 5.0, 4.0], "x": [-2.0, -1.0, 0.0, 1.0, 2.0]}
    >>> drmst.Regression("y ~ x", "least_squares").fit(data).params.round(2)
    array([3. , 0.8])
    >>> drmst.Regression("y ~ x", "least_squares", regulariser=drmst.Ridge(20)).fit(data).params.round(2)
    array([3. , 0.4])
    """

    strength: float

    def __post_init__(self) -> None:
        if not 0 <= self.strength < np.inf:
            raise ComparisonError(f"The ridge strength must be zero or more, not {self.strength}.")

    def __call__(self, params: Mapping[str, Jet], nobs: int) -> Operand:
        slopes = params.slopes if isinstance(params, Parameters) else params.values()
        return sum(value**2 for value in slopes) * (self.strength / (2 * nobs))


class Ending(NamedTuple):
    """Where a search ended. `hessian` is that of the mean loss, with the `held` parameters cut loose."""

    estimate: Array
    value: Array
    penalty: Array
    loss: Array
    score: Array
    hessian: Array
    held: Array
    status: Array


@dataclass(frozen=True, eq=False)
class Criterion:
    """The mean loss plus any regulariser, within bounds. Arrays have one leading axis of replications.

    Points are in the loss's own coordinates; the parameters in `names` are `basis` @ those.
    """

    loss: Loss
    names: tuple[str, ...]
    nobs: int
    bounds: Bounds | None = None
    basis: Array | None = None
    regulariser: Regulariser | None = None
    tolerance: float = TOLERANCE
    patience: int = MAX_EVALUATIONS

    @property
    def slopes(self) -> list[bool]:
        """For each parameter, whether it is neither an intercept nor a dispersion."""
        return getattr(self.loss, "slopes", None) or [name != "Intercept" for name in self.names]

    def parameters(self, coordinates: Array) -> Array:
        return coordinates if self.basis is None else np.matvec(self.basis, coordinates)

    def evaluate(self, params: Array) -> Evaluation:
        return self._regularised(self.loss.evaluate(params), params)

    def is_surely_above(self, params: Array, ceiling: Array) -> bool:
        alone = getattr(self.loss, "value", None)  # offered by a loss whose derivatives are costly
        return alone is not None and self.regulariser is None and not (alone(params) <= ceiling).any()

    def replications(self, which: Array) -> Self:
        return replace(self, loss=self.loss.replications(which), basis=pick(self.basis, which))

    def descend(self, start: Array, held: Array | None = None) -> Ending:
        """Minimise from `start` (r, p), leaving the `held` parameters where they are, and judge the end."""
        if held is not None:
            return replace(self, loss=self.loss.holding(held), bounds=holding(self.bounds, held, start)).descend(start)
        solution = minimise(self, start, self.bounds, self.tolerance, self.patience)
        return self.conclude(solution.params, self.loss.row_terms(solution.params), solution)

    def conclude(self, estimate: Array, terms: RowTerms, solution: Solution | None = None) -> Ending:
        """The certificate: a finite loss, no gradient, and a curvature that is positive and steady."""
        plain, loss, score = terms
        total, hessian, held = self._regularised(plain, estimate), plain.hessian, np.zeros(estimate.shape, bool)
        if self.bounds is not None:
            # A parameter held on its bound does not move with the sample, so it has no score.
            held = held_on_bounds(estimate, total.gradient, self.bounds)
            score[held] = 0
            hessian = without(hessian, held)
        status = np.where(np.isfinite(total.value + total.gradient.sum(-1)), Status.OK, Status.NOT_FINITE)
        if solution is not None:
            status = flag(status, _fades(solution, total.hessian, held), Status.DIVERGED)
            status = flag(status, ~is_stationary(total, estimate, self.bounds), Status.NOT_CONVERGED)
        status = flag(status, failed(whitener(hessian)), Status.SINGULAR)
        return Ending(estimate, total.value, total.value - plain.value, loss, score, hessian, held, status)

    def _regularised(self, plain: Evaluation, coordinates: Array) -> Evaluation:
        if self.regulariser is None:
            return plain
        values = variables(self.parameters(coordinates).T)
        params = Parameters(zip(self.names, values, strict=True))
        params.slopes = [value for value, slope in zip(values, self.slopes, strict=True) if slope]
        penalty = as_jet(self.regulariser(params, self.nobs))
        gradient, hessian = np.zeros_like(plain.gradient), np.zeros_like(plain.hessian)
        for j, slope in penalty.first.items():
            gradient[:, j] = slope
        for (j, k), curvature in penalty.second.items():
            hessian[:, j, k] = hessian[:, k, j] = curvature
        if self.basis is not None:
            gradient, hessian = np.vecmat(gradient, self.basis), self.basis.mT @ hessian @ self.basis
        return Evaluation(plain.value + penalty.value, plain.gradient + gradient, plain.hessian + hessian, plain.unit)


def _fades(solution: Solution, hessian: Array, held: Array) -> Array:
    """At a minimum a Newton step is tiny and leaves the curvature as it was. Towards infinity it takes most away."""
    step, both = np.where(held, 0.0, solution.last_step), np.stack([solution.last_hessian, hessian])
    along_step = np.einsum("rj,trjk,rk->tr", step, both, step)[..., None]
    before, after = np.concatenate([along_step, np.where(held, 0.0, np.diagonal(both, 0, -2, -1))], -1)
    return ((after < 0.7 * before) & (before > 0)).any(-1)

"""Losses known only as Python functions: derivatives by differences, or supplied and then checked."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Unpack

import numpy as np

from drmst.core.fit import Fit
from drmst.core.rows import count_rows
from drmst.core.status import ComparisonError, Status
from drmst.formulas.design import check_size, pick
from drmst.models.criterion import Regulariser
from drmst.models.index_loss import RowTerms
from drmst.models.model import Description, Model, model_of
from drmst.numerics.compiled import Array
from drmst.numerics.linalg import failed, unit_diagonal, whitener
from drmst.numerics.newton import STRICT, Evaluation, without

Function = Callable[[Array], Array]

# Steps are sized to bend the row losses by this share of their spread. Five-point rules then have
# truncation and rounding errors that are both near 1e-10.
BEND = 1e-5
# Allowed relative errors of supplied derivatives. Differences blur a loss like Huber's a little.
AGREEMENT = {"score": 1e-3, "hessian": 1e-2}


def fit_function(
    loss: Function,
    score: Function | None = None,
    hessian: Function | None = None,
    *,
    start: Array,
    names: tuple[str, ...],
    batch_shape: tuple[int, ...] = (),
    bounds: tuple[Array, Array] | None = None,
    regulariser: Regulariser | None = None,
    **description: Unpack[Description],
) -> Fit:
    """Minimise the mean of `loss` from `start` (r, p), having checked any derivatives supplied."""
    weights = description.get("weights")
    objective = NumericalLoss(loss, score, hessian, weights, idle=start)
    with np.errstate(all="ignore"):
        nobs = count_rows(loss(start).shape[-1], weights)
    check_size(len(names), nobs)
    objective.check_derivatives(start)
    model = Model(objective, names, nobs, bounds, None, regulariser, STRICT, start=start, batch_shape=batch_shape)
    fit = model.fit(**description)
    # An error can vanish at the start, where parameters are often 0 or 1.
    if np.all(fit.status == Status.OK) and not np.any(fit.at_bound):
        objective.check_derivatives(model_of(fit).start)
    return fit


@dataclass(frozen=True, eq=False)
class NumericalLoss:
    """Functions of params (r, p) that give losses (r, n), scores (r, n, p) and mean Hessians (r, p, p)."""

    loss: Function
    score: Function | None = None
    hessian: Function | None = None
    weights: Array | None = None
    rows: Array | None = None  # those in use, if not all
    # For a batch: every replication's parameters, and the places of those in use.
    idle: Array | None = None
    active: Array | None = None
    held: Array | None = None  # (r, p): parameters by which there is no need to differentiate

    def value(self, params: Array) -> Array:
        return self._mean(self._call(self.loss, params))

    def evaluate(self, params: Array) -> Evaluation:
        return self._terms(params, None).means

    def row_terms(self, params: Array) -> RowTerms:
        rough = self._terms(params, None)
        if self.score is not None and self.hessian is not None:
            return rough
        # Along axes on which the Hessian is the identity, correlated parameters cannot magnify the errors.
        white = whitener(rough.means.hessian if self.held is None else without(rough.means.hessian, self.held))
        axes = np.where(failed(white)[:, None, None], np.eye(params.shape[-1]), white)
        return self._terms(params, axes)

    def replications(self, which: Array) -> NumericalLoss:
        return replace(self, active=which if self.active is None else self.active[which], held=pick(self.held, which))

    def take(self, rows: Array | slice) -> NumericalLoss:
        assert self.idle is not None
        current = np.arange(self.loss(self.idle).shape[-1]) if self.rows is None else self.rows
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, rows=current[rows], weights=weights, hessian=None)

    def unweighted(self) -> NumericalLoss:
        return replace(self, weights=None)

    def holding(self, held: Array) -> NumericalLoss:
        return replace(self, held=held)

    def check_derivatives(self, params: Array) -> None:
        """Raise if a supplied score or Hessian disagrees with the loss."""
        if self.score is None and self.hessian is None:
            return
        with np.errstate(all="ignore"):
            rows, size = self.loss(params).shape[-1], params.shape[-1]
            for name, function, shape in (("score", self.score, (rows, size)), ("hessian", self.hessian, (size, size))):
                if function is not None and (actual := function(params).shape[1:]) != shape:
                    raise ComparisonError(f"The supplied {name} must have shape {shape}, not {actual}.")
            given, _, score = self._terms(params, None)
            found, _, differenced = replace(self, score=None, hessian=None).row_terms(params)
            score_error = np.linalg.norm(score - differenced, axis=-1) / np.linalg.norm(differenced, axis=-1)
            scaled, scale = unit_diagonal(found.hessian)
            hessian_error = np.abs(given.hessian / (scale[:, :, None] * scale[:, None]) - scaled).max(-1)
        for name, error, meaning in (
            ("score", score_error, "each row's gradient of the loss, not of the log-likelihood"),
            ("hessian", hessian_error, "the Hessian of the mean loss, not of the sum"),
        ):
            if getattr(self, name) is not None and (wrong := np.flatnonzero((error > AGREEMENT[name]).any(0))).size:
                raise ComparisonError(
                    f"The supplied {name} disagrees with the loss at parameter {wrong[0] + 1} of {params.shape[-1]}. "
                    f"It must be {meaning}. Correct it, or leave it out."
                )

    def _call(self, function: Function, params: Array, by_row: bool = True) -> Array:
        if self.active is None:
            out = function(params)
        else:
            assert self.idle is not None
            everyone = self.idle.copy()
            everyone[self.active] = params
            out = function(everyone)[self.active]
        return out[:, self.rows] if by_row and self.rows is not None else out

    def _mean(self, rows: Array) -> Array:
        return np.average(rows, -1, self.weights)

    def _terms(self, params: Array, axes: Array | None) -> RowTerms:
        size = params.shape[-1]
        loss = self._call(self.loss, params)
        unit = np.maximum(loss.std(-1), 1e-6 * np.abs(loss).mean(-1))
        score = None if self.score is None else np.ascontiguousarray(self._call(self.score, params).mT)
        hessian = None if self.hessian is None or self.weights is not None else self._call(self.hessian, params, False)
        if score is None or hessian is None:
            if axes is None:
                axes = np.eye(size) * np.where(params == 0, 1, np.abs(params))[..., None]
            held = np.zeros(params.shape, bool) if self.held is None else self.held
            steps = np.stack([self._step(params, axes[:, j] * ~held[:, [j]], loss, unit) for j in range(size)], 1)
            undo = np.linalg.inv(steps + np.eye(size) * held[:, None])
            if score is None:
                along, curvature = self._difference_loss(params, steps, loss, mixed=hessian is None)
                score = undo @ along
                hessian = undo @ curvature @ undo.mT if hessian is None else hessian
            else:
                hessian = undo @ np.stack([self._difference_score(params, steps[:, j]) for j in range(size)], 1)
                hessian = (hessian + hessian.mT) / 2
        return RowTerms(Evaluation(self._mean(loss), self._mean(score), hessian, unit), loss, score)

    def _step(self, params: Array, axis: Array, loss: Array, unit: Array) -> Array:
        """A multiple of `axis` that suits the loss, whatever the units of the parameters."""
        length, ceiling = np.full(len(params), 1e-3), np.full(len(params), np.inf)
        for _ in range(25):
            step = length[:, None] * axis
            ahead, behind = self._call(self.loss, params + 2 * step), self._call(self.loss, params - 2 * step)
            bend = np.sqrt(np.mean((ahead + behind - 2 * loss) ** 2, -1)) / 4
            slope = np.sqrt(np.mean((ahead - behind) ** 2, -1)) / 4
            excess = np.maximum(np.sqrt(bend / (BEND * unit)), slope / (3 * np.sqrt(BEND) * unit))
            # Where rows barely differ, as at a logit's start, the bend must still stand clear of rounding.
            excess = np.minimum(excess, np.sqrt(bend / (1e-9 * np.abs(loss).mean(-1))))
            undefined = ~np.isfinite(excess) & np.isfinite(unit)
            ceiling = np.where(undefined, length / 4, ceiling)
            wanted = np.where(np.isfinite(excess), length / np.clip(excess, 1e-3, 1e3), length)
            wanted = np.minimum(wanted, ceiling)
            settled = ((wanted > length / 2) & (wanted < length * 2)) | ~axis.any(-1)
            if settled.all():
                break
            length = np.where(settled, length, wanted)
        # A step that the parameters can represent exactly, unless it is lost on them altogether.
        exact = (params + step) - params
        return np.where(np.abs(exact - step) < 0.1 * np.abs(step), exact, step)

    def _stencil(self, function: Function, params: Array, step: Array) -> list[Array]:
        return [self._call(function, params + multiple * step) for multiple in (-2, -1, 1, 2)]

    def _difference_loss(self, params: Array, steps: Array, loss: Array, mixed: bool) -> tuple[Array, Array]:
        """Row gradients and the mean Hessian, in the coordinates whose unit vectors are `steps`."""

        def differentiate(step: Array) -> tuple[Array, Array]:
            far_back, back, on, far_on = (value - loss for value in self._stencil(self.loss, params, step))
            return _slope(far_back, back, on, far_on), self._mean(16 * (on + back) - (far_on + far_back)) / 12

        size = params.shape[-1]
        along, curvature = np.empty((*params.shape, loss.shape[-1])), np.zeros((len(params), size, size))
        for j in range(size):
            along[:, j], curvature[:, j, j] = differentiate(steps[:, j])
        for j, k in combinations(range(size), 2) if mixed else ():
            both = differentiate(steps[:, j] + steps[:, k])[1]
            curvature[:, j, k] = curvature[:, k, j] = (both - curvature[:, j, j] - curvature[:, k, k]) / 2
        return along, curvature

    def _difference_score(self, params: Array, step: Array) -> Array:
        assert self.score is not None
        return self._mean(_slope(*self._stencil(self.score, params, step)).mT)


def _slope(far_back: Array, back: Array, on: Array, far_on: Array) -> Array:
    return (8 * (on - back) - (far_on - far_back)) / 12

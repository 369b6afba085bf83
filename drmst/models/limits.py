"""Estimates that run to infinity while the loss tends to a limit.

Such a parameter is left far out, where the loss has reached its limit, and is held there as on a bound.
A flat stretch counts only if the loss rises on the way back: otherwise the search has merely lost its way.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from drmst.core.fit import Fit
from drmst.core.status import Status
from drmst.models.criterion import Criterion, Ending
from drmst.models.index_loss import IndexLoss
from drmst.numerics.compiled import Array
from drmst.numerics.newton import convex_whitener, free_part, minimise, within, without

SATURATED = 1e-10  # the curvature, by an index of mean square 1, below which a direction is flat
ARRIVED = 1e-7  # the most that moving a parameter further out may gain, in the loss's unit
CERTAIN = 1e-6  # a row's loss, in nats, below which its outcome is predicted exactly
STRIDE = 3.0  # the factor by which a parameter is moved out or back
STRIDES = 24
CANDIDATES = 3
PATIENCE = 40  # evaluations for refitting the others after a stride


class Limit(NamedTuple):
    """For each replication: a point (p,), the coordinates to hold there, and the parameters that run off."""

    point: Array
    held: Array
    running: Array


def at_infinity(fit: Fit) -> Array:
    """Which of a fit's coordinates (..., p) are held far out, as opposed to on a stated bound."""
    if fit.at_bound is None or fit.model is None or fit.params is None:
        return np.zeros((*fit.batch_shape, fit.n_params), bool)
    lower, upper = fit.bounds or (-np.inf, np.inf)
    return fit.at_bound & (fit.params > lower) & (fit.params < upper)


def saturation(criterion: Criterion, estimate: Array) -> Limit:
    """For a regression of probabilities, whose flat directions are those that move only saturated rows."""
    assert isinstance(criterion.loss, IndexLoss)
    far = minimise(criterion, estimate, criterion.bounds, 1e-19)
    estimate = far.params - far.last_step  # which is taken on trust, and along a flat direction may be wild
    here, gram = criterion.evaluate(estimate), criterion.loss.gram
    scale = np.sqrt(np.diagonal(gram, 0, -2, -1))
    unit_free = here.gradient / scale, here.hessian / scale[:, None] / scale[..., None]
    gradient, hessian = free_part(*unit_free, estimate, criterion.bounds)
    basis = np.eye(estimate.shape[-1])[None] if criterion.basis is None else criterion.basis
    held, running, way_back = np.zeros(estimate.shape, bool), np.zeros(estimate.shape, bool), np.zeros(estimate.shape)
    level = (np.abs(gradient).max(-1) < SATURATED**0.5 / 100) & np.isfinite(hessian.sum((-2, -1)))
    for r in np.flatnonzero(level).tolist():
        metric, change = gram[min(r, len(gram) - 1)], basis[min(r, len(basis) - 1)]
        values, axes = np.linalg.eigh(hessian[r])
        flat = axes[:, values < SATURATED]
        if flat.size == 0 or values[0] < -SATURATED or not np.isfinite(scale).all():
            continue
        held[r, linalg.qr(flat.T, mode="r", pivoting=True)[1][: flat.shape[1]]] = True
        flat = flat / scale[min(r, len(scale) - 1), :, None]
        way_back[r] = -flat @ np.linalg.lstsq(flat.T @ metric @ flat, flat.T @ metric @ estimate[r])[0]
        undo = np.linalg.inv(change)
        effects = np.linalg.norm(change @ flat, axis=-1) * np.sqrt(np.einsum("jk,jl,lk->k", undo, metric, undo))
        running[r] = effects > 1e-6 * effects.max()
    point, least = estimate, here.value - ARRIVED / 100
    for share in 1 - 2.0 ** -np.arange(0.5, 10, 0.5):
        trial = estimate + share * way_back
        value = criterion.evaluate(trial).value
        lower = value < least
        point, least, held[lower] = np.where(lower[:, None], trial, point), np.where(lower, value, least), False
    return Limit(point, held, running & held.any(-1, keepdims=True))


def profiles(criterion: Criterion, estimate: Array) -> Limit:
    """For any loss: move the least determined parameter outwards, refitting the others, until nothing is gained."""
    point, held = estimate.copy(), np.zeros(estimate.shape, bool)
    for r in range(len(point)):
        one = replace(criterion.replications(np.array([r])), patience=PATIENCE)
        point[r : r + 1], held[r : r + 1] = _follow(one, estimate[r : r + 1])
    return Limit(point, held, held)


def _follow(criterion: Criterion, point: Array) -> tuple[Array, Array]:
    held = np.zeros(point.shape, bool)
    for _ in range(2 * CANDIDATES):
        here = replace(criterion, loss=criterion.loss.holding(held)).evaluate(point)
        curvature = np.nan_to_num(without(here.hessian, held))
        # What doubling a parameter would cost, if the others were refitted.
        cost = point**2 * np.minimum(1 / np.square(convex_whitener(curvature)).sum(-2), np.abs(curvature[0].diagonal()))
        for j in np.argsort(np.where(held | (point == 0), np.inf, cost)[0])[:CANDIDATES]:
            pinned = held | (np.arange(held.size) == j)
            found = None if held[0, j] else _outcome(criterion, point, pinned, j, ARRIVED * np.max(here.unit))
            if found is not None:
                break
        if found is None:
            break
        point, held = found[0], pinned if found[1] else held
        end = criterion.descend(point, held)
        if end.status == Status.OK:
            return end.estimate, held
        point = end.estimate if end.value <= here.value else point
    return point, held


def _outcome(criterion: Criterion, point: Array, held: Array, j: int, slack: float) -> tuple[Array, bool] | None:
    """A point at parameter j's limit, and True; a better point short of it, and False; or None."""

    def moved(end: Ending, factor: float) -> Ending:
        target = end.estimate * np.where(np.arange(held.size) == j, factor, 1)
        return criterion.descend(within(target, criterion.bounds), held)

    far = first = criterion.descend(point, held)
    for _ in range(STRIDES):
        if far.status == Status.NOT_CONVERGED:
            return None
        further = moved(far, STRIDE)
        gain = far.value - further.value
        if not gain > -slack or further.estimate[0, j] != STRIDE * far.estimate[0, j]:
            return (far.estimate, False) if far.value < first.value - slack else None
        if gain < slack:
            break
        far = further
    else:
        return None
    near = first
    for _ in range(STRIDES):
        if near.value > far.value + 10 * slack:
            return far.estimate, True
        if not near.value > far.value - 10 * slack or near.status == Status.NOT_CONVERGED:
            return (near.estimate, False) if near.value < far.value - 10 * slack else None
        near = moved(near, 1 / STRIDE)
    return None

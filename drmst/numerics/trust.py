"""Levenberg and Marquardt's search for many small problems at once, each within its own trust region.

It is for the long way from a rough start, where exact curvature misleads. Newton's method finishes the job.
"""

from typing import NamedTuple

import numpy as np

from drmst.numerics.compiled import Array
from drmst.numerics.linalg import failed, solve_whitened, whitener
from drmst.numerics.newton import Bounds, Evaluation, Objective, bounds_of, choose, free_part, resolution, within

BOLD, CAUTIOUS = 100.0, 0.3  # first steps, as multiples of the start
HANDOVER = 1e-7  # on the decrement
MAX_STEPS = 1000


class Approach(NamedTuple):
    params: Array
    value: Array
    unit: Array
    straight: Array  # whether the start was near, and every step did about what it promised


def approach(
    objective: Objective, start: Array, bounds: Bounds | None, reach: float, steps: int = MAX_STEPS
) -> Approach:
    """Go downhill from each row of `start` (r, p). The objective's curvature should be Gauss and Newton's.

    The first step is at most `reach` times the start's length, with each parameter measured by its effect.
    """
    here = objective.evaluate(start)
    here = here._replace(unit=here.unit + np.zeros(len(start)))
    out = Approach(start.copy(), np.where(_is_finite(here), here.value, np.inf), np.array(here.unit), _is_finite(here))
    places, params, running, first_value = np.arange(len(start)), start, _is_finite(here), here.value
    scale = _effects(here)
    scale[scale == 0] = 1
    radius = np.linalg.norm(scale * start, axis=-1)
    radius = reach * np.where(radius > 0, radius, np.sqrt(here.unit))
    for turn in range(steps):
        step, decrement = _damped_step(here, params, bounds, scale, radius, running)
        length = np.linalg.norm(scale * step, axis=-1)
        near = decrement <= HANDOVER * here.unit + resolution(params, here.hessian)
        running = running & ~near & (length > 1e-12 * np.linalg.norm(scale * params, axis=-1))
        if not running.any():
            break
        if running.mean() <= 0.6:  # worth a copy of the data
            keep = np.flatnonzero(running)
            objective, here = objective.replications(keep), Evaluation(*(np.asarray(part)[keep] for part in here))
            bounds = bounds_of(bounds, keep)
            state: tuple[Array, ...] = places, params, running, scale, radius, step, length
            places, params, running, scale, radius, step, length = (part[keep] for part in state)
        trial = within(params + step, bounds)
        there, step = objective.evaluate(trial), trial - params
        promised = -np.vecdot(step, here.gradient + np.matvec(here.hessian, step) / 2)
        delivered = np.where(_is_finite(there) & (promised > 0), (here.value - there.value) / promised, -np.inf)
        radius = _next_radius(radius if turn else np.minimum(radius, length), length, delivered)
        moved = running & (delivered > 1e-4)
        out.straight[places[running & (delivered < 0.25)]] = False
        params = np.where(moved[:, None], trial, params)
        here = Evaluation(*choose(moved, there, map(np.asarray, here)))
        # A parameter keeps the largest effect that it has had, so that one which fades is not flung away.
        scale = np.maximum(scale, _effects(here))
        for whole, part in zip(out, (params, here.value, np.asarray(here.unit)), strict=False):
            whole[places[moved]] = part[moved]
        out.straight[places[first_value[places] - here.value > 10 * here.unit]] = False
    return out


def _is_finite(here: Evaluation) -> Array:
    return np.isfinite(here.value + here.gradient.sum(-1) + here.hessian.sum((-2, -1)))


def _effects(here: Evaluation) -> Array:
    return np.sqrt(np.abs(np.diagonal(here.hessian, 0, -2, -1)))


def _next_radius(radius: Array, length: Array, delivered: Array) -> Array:
    shrunk = np.minimum(radius, length) * np.where(delivered > 0, 0.5, np.where(delivered > -10, 0.3, 0.1))
    return np.where(delivered < 0.25, shrunk, np.where(delivered > 0.75, 2 * length, radius))


def _damped_step(
    here: Evaluation, params: Array, bounds: Bounds | None, scale: Array, radius: Array, running: Array
) -> tuple[Array, Array]:
    """The best step with |scale * step| <= radius, and the decrement of the undamped one."""
    gradient, curvature = free_part(
        here.gradient / scale, here.hessian / scale[:, None] / scale[..., None], params, bounds
    )
    white = whitener(curvature)
    step = -solve_whitened(white, gradient)
    decrement = -np.vecdot(step, gradient)
    if (damped := running & (failed(white) | (np.linalg.norm(step, axis=-1) > radius))).any():
        values, axes = np.linalg.eigh(curvature[damped])
        values = np.maximum(np.abs(values), 1e-15 * np.abs(values).max(-1, keepdims=True) + 1e-300)
        pull, limit = np.vecmat(gradient[damped], axes), radius[damped, None]
        decrement[damped] = (pull**2 / values).sum(-1)
        damping = np.maximum(np.abs(pull) / limit - values, 0).max(-1, keepdims=True)
        for _ in range(6):  # 1 / length is nearly linear in the damping, so Newton's method is quick
            along = pull / (values + damping)
            size = np.linalg.norm(along, axis=-1, keepdims=True)
            slope = ((along / size) ** 2 / (values + damping)).sum(-1, keepdims=True)
            damping = damping + np.fmax((size / limit - 1) / slope, 0)
        step[damped] = -np.matvec(axes, pull / (values + damping))
    return np.where(running[:, None], step / scale, 0), decrement

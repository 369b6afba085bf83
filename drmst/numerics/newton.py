"""Newton's method for many small problems at once, each with its own line search and stopping time."""

from enum import IntEnum
from typing import NamedTuple, Protocol, Self

import numpy as np

from drmst.numerics.compiled import Array
from drmst.numerics.linalg import failed, solve_whitened, unit_diagonal, whitener

# On the Newton decrement. One more step is taken after it is met, which squares the error.
TOLERANCE = 1e-10
STRICT = 1e-13  # for losses of any shape, whose error may be a large multiple of that square
MAX_EVALUATIONS = 300


class Evaluation(NamedTuple):
    value: Array  # (r,)
    gradient: Array  # (r, p)
    hessian: Array  # (r, p, p)
    unit: Array | float  # the size of a notable change in the value


class Objective(Protocol):
    def evaluate(self, params: Array) -> Evaluation: ...

    def replications(self, which: Array) -> Self: ...


class Stop(IntEnum):
    CONVERGED = 0
    BAD_START = 1
    GAVE_UP = 2


class Solution(NamedTuple):
    params: Array
    stop: Array
    last_step: Array
    last_hessian: Array  # before that step


def minimise(
    objective: Objective, start: Array, bounds: tuple[Array, Array] | None = None, tolerance: float = TOLERANCE
) -> Solution:
    """Find a stationary point near each row of `start` (r, p), descending all the way, within `bounds`."""
    count, size = start.shape
    out = Solution(start.copy(), np.full(count, Stop.GAVE_UP), np.zeros_like(start), np.zeros((count, size, size)))
    places, running = np.arange(count), np.ones(count, bool)
    params, trial, step = start, start, np.zeros_like(start)
    value, before, length, floor = np.full(count, np.inf), np.full(count, np.inf), np.ones(count), np.zeros(count)
    for evaluation in range(MAX_EVALUATIONS):
        here = objective.evaluate(trial)
        new_step, decrement = _newton_step(here, trial, bounds)
        # Close to the minimum, rounding in the value must not veto a good step.
        accepted = (here.value <= value + 1e-12 * here.unit + 1e-14 * np.abs(value)) & np.isfinite(
            decrement + here.value
        )
        if evaluation == 0:
            floor = floor + 1e-16 * here.unit
            out.stop[~accepted], running = Stop.BAD_START, accepted
        length = np.where(accepted, 1.0, _shorten(length, params, step, bounds))
        value = np.where(accepted, here.value, value)
        params, step = np.where(accepted[:, None], trial, params), np.where(accepted[:, None], new_step, step)
        trial = params + length[:, None] * step
        if bounds is not None:
            trial = np.clip(trial, *bounds)
        # A loss with noise of its own may never meet a strict tolerance. It is done when it stops improving.
        stalled = (before <= TOLERANCE * here.unit) & ~(accepted & (decrement < before / 2))
        converged = running & (stalled | (accepted & (decrement <= tolerance * (here.unit + floor))))
        before = np.where(accepted, decrement, before)
        finished = converged | (running & (length < 1e-14))
        if finished.any():
            done = places[converged]
            out.params[places[finished]] = np.where(converged[:, None], trial, params)[finished]
            out.stop[done], out.last_step[done] = Stop.CONVERGED, step[converged]
            out.last_hessian[done] = here.hessian[converged]
            running = running & ~finished
        left = np.count_nonzero(running)
        if left == 0:
            return out
        if left <= 0.6 * len(running):  # worth a copy of the data
            keep = np.flatnonzero(running)
            objective = objective.replications(keep)
            state: tuple[Array, ...] = (places, running, params, trial, step, value, before, length, floor)
            places, running, params, trial, step, value, before, length, floor = (part[keep] for part in state)
    out.params[places[running]] = params[running]
    return out


def held_on_bounds(params: Array, gradient: Array, bounds: tuple[Array, Array]) -> Array:
    """Parameters that sit on a bound and press against it."""
    return ((params <= bounds[0]) & (gradient > 0)) | ((params >= bounds[1]) & (gradient < 0))


def without(hessian: Array, held: Array) -> Array:
    """The Hessian with the held parameters cut loose from the others."""
    return np.where(held[..., :, None] | held[..., None, :], np.eye(held.shape[-1]), hessian)


def _newton_step(here: Evaluation, params: Array, bounds: tuple[Array, Array] | None) -> tuple[Array, Array]:
    gradient, hessian = here.gradient, here.hessian
    if bounds is not None:
        held = held_on_bounds(params, gradient, bounds)
        gradient, hessian = np.where(held, 0.0, gradient), without(hessian, held)
    white = whitener(hessian)
    awkward = failed(white)
    if awkward.any():
        # Where the loss is not convex, go downhill along every axis of the Hessian.
        awkward &= np.isfinite(hessian.sum((-2, -1)))
        scaled, scale = unit_diagonal(hessian[awkward])
        values, vectors = np.linalg.eigh(np.clip(scaled, -1e100, 1e100))
        white[awkward] = vectors.mT / np.sqrt(np.abs(values) + 1e-9)[..., None] / scale[..., None, :]
    step = -solve_whitened(white, gradient)
    return step, -np.einsum("rj,rj->r", step, gradient)


def _shorten(length: Array, params: Array, step: Array, bounds: tuple[Array, Array] | None) -> Array:
    """The next step length to try: a third, or just far enough to land on a bound rather than creep up to it."""
    if bounds is None:
        return length / 3
    room = np.where(step > 0, bounds[1] - params, bounds[0] - params) / step
    reach = np.where(room > 0, room * (1 + 1e-12), np.inf).min(-1)
    return np.where((reach < length) & (reach > length / 3), reach, length / 3)

"""Newton's method for many small problems at once, each with its own line search and stopping time."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol, Self

import numpy as np

from drmst.numerics.compiled import Array
from drmst.numerics.linalg import failed, solve_whitened, unit_diagonal, whitener

# On the Newton decrement. One more step is taken after it is met, which squares the error.
TOLERANCE = 1e-10
STRICT = 1e-13  # for losses of any shape, whose error may be a large multiple of that square
STATIONARY = 1e-9
MAX_EVALUATIONS = 300
CHECK_UP = 30  # a search that gains nothing in this many evaluations is given up

Bounds = tuple[Array, Array]


class Evaluation(NamedTuple):
    value: Array  # (r,)
    gradient: Array  # (r, p)
    hessian: Array  # (r, p, p)
    unit: Array | float  # the size of a notable change in the value


class Objective(Protocol):
    def evaluate(self, params: Array) -> Evaluation: ...

    def is_surely_above(self, params: Array, ceiling: Array) -> bool:
        """Whether every value exceeds its ceiling, if that can be told for much less than an evaluation."""

    def replications(self, which: Array) -> Self: ...


class Solution(NamedTuple):
    params: Array
    last_step: Array  # zero if the search gave up
    last_hessian: Array  # before that step


def minimise(
    objective: Objective,
    start: Array,
    bounds: Bounds | None = None,
    tolerance: float = TOLERANCE,
    patience: int = MAX_EVALUATIONS,
) -> Solution:
    """Descend from each row of `start` (r, p), within `bounds`. Whether it arrives is for `is_stationary` to say."""
    count, size = start.shape
    out = Solution(start.copy(), np.zeros_like(start), np.zeros((count, size, size)))
    places: Array = np.arange(count)
    running: Array = np.ones(count, bool)
    params, trial, step = start, start, np.zeros_like(start)
    length: Array
    value, before, length = np.full(count, np.inf), np.full(count, np.inf), np.ones(count)
    earlier = value
    unit, grain, hessian = np.zeros(count), np.zeros(count), out.last_hessian.copy()
    for evaluation in range(patience):
        # Close to the minimum, rounding in the value must not veto a good step.
        slack = 1e-12 * unit + 1e-14 * np.abs(value) + np.sqrt(grain * unit) / 30
        while evaluation and length.min() > 1e-12 and objective.is_surely_above(trial, value + slack):
            length = _shorten(length, params, step, bounds)
            trial = within(params + length[:, None] * step, bounds)
        here = objective.evaluate(trial)
        new_step, decrement = _newton_step(here, trial, bounds)
        accepted = (here.value <= value + slack) & np.isfinite(decrement + here.value)
        if evaluation == 0:
            running = accepted
        # A loss with noise of its own may never meet a strict tolerance. It is done when it stops improving.
        stalled = (before <= TOLERANCE * unit) & ~(accepted & (decrement < before / 2))
        length = np.where(accepted, 1.0, _shorten(length, params, step, bounds))
        new = trial, new_step, here.hessian, here.value, here.unit, decrement, resolution(trial, here.hessian)
        params, step, hessian, value, unit, before, grain = choose(
            accepted, new, (params, step, hessian, value, unit, before, grain)
        )
        stuck = (length < 1e-14) | (evaluation == patience - 1)
        if evaluation % CHECK_UP == 0:
            stuck, earlier = stuck | (earlier - value < STATIONARY * unit), value
        finished = running & (stalled | stuck | (before <= tolerance * unit + grain))
        if finished.any():
            last = np.where((before <= STATIONARY * unit + grain)[:, None], step, 0.0)
            for whole, part in zip(out, (within(params + last, bounds), last, hessian), strict=True):
                whole[places[finished]] = part[finished]
            running = running & ~finished
        left = np.count_nonzero(running)
        if left == 0:
            break
        trial = within(params + length[:, None] * step, bounds)
        if left <= 0.6 * len(running):  # worth a copy of the data
            keep = np.flatnonzero(running)
            objective, bounds = objective.replications(keep), bounds_of(bounds, keep)
            state = places, running, params, trial, step, hessian, value, before, length, unit, grain, earlier
            places, running, params, trial, step, hessian, value, before, length, unit, grain, earlier = (
                part[keep] for part in state
            )
    return out


def choose(condition: Array, yes: Iterable[Array | float], no: Iterable[Array]) -> list[Array]:
    """For each replication, the figures in `yes` where `condition` holds and those in `no` elsewhere."""
    return [np.where(condition, np.transpose(new), old.T).T for new, old in zip(yes, no, strict=True)]


def within(params: Array, bounds: Bounds | None) -> Array:
    return params if bounds is None else np.clip(params, *bounds)


def bounds_of(bounds: Bounds | None, which: Array) -> Bounds | None:
    """Those of some replications. Bounds are (p,) for all, or (r, p)."""
    return bounds if bounds is None or bounds[0].ndim == 1 else (bounds[0][which], bounds[1][which])


def is_stationary(here: Evaluation, params: Array, bounds: Bounds | None) -> Array:
    """Whether the gradient, measured by the curvature and so free of units, promises no notable gain."""
    return _newton_step(here, params, bounds)[1] <= STATIONARY * here.unit + resolution(params, here.hessian)


def resolution(params: Array, hessian: Array) -> Array:
    """The decrement that the rounding of the parameters alone can leave."""
    return np.einsum("rj,rj,rjj->r", params, params, np.abs(hessian)) * 1e-29


def held_on_bounds(params: Array, gradient: Array, bounds: Bounds) -> Array:
    """Parameters that sit on a bound and press against it, or that have no room at all."""
    lower, upper = bounds
    return ((params <= lower) & (gradient > 0)) | ((params >= upper) & (gradient < 0)) | (lower == upper)


def holding(bounds: Bounds | None, held: Array, params: Array) -> Bounds:
    """Bounds that also keep the `held` parameters where they are."""
    lower, upper = (-np.inf, np.inf) if bounds is None else bounds
    return np.where(held, params, lower), np.where(held, params, upper)


def free_part(gradient: Array, hessian: Array, params: Array, bounds: Bounds | None) -> tuple[Array, Array]:
    """The gradient and the Hessian for a step that leaves the held parameters alone."""
    if bounds is None:
        return gradient, hessian
    held = held_on_bounds(params, gradient, bounds)
    return np.where(held, 0.0, gradient), without(hessian, held)


def without(hessian: Array, held: Array) -> Array:
    """The Hessian with the held parameters cut loose from the others."""
    return np.where(held[..., :, None] | held[..., None, :], np.eye(held.shape[-1]), hessian)


def convex_whitener(hessian: Array) -> Array:
    """`whitener`, with the curvature along each axis taken as positive, so that a step always goes downhill."""
    white = whitener(hessian)
    awkward = failed(white)
    if awkward.any():
        awkward &= np.isfinite(hessian.sum((-2, -1)))
        scaled, scale = unit_diagonal(hessian[awkward])
        values, vectors = np.linalg.eigh(np.clip(scaled, -1e100, 1e100))
        white[awkward] = vectors.mT / np.sqrt(np.abs(values) + 1e-9)[..., None] / scale[..., None, :]
    return white


def _newton_step(here: Evaluation, params: Array, bounds: Bounds | None) -> tuple[Array, Array]:
    gradient, hessian = free_part(here.gradient, here.hessian, params, bounds)
    step = -solve_whitened(convex_whitener(hessian), gradient)
    return step, -np.einsum("rj,rj->r", step, gradient)


def _shorten(length: Array, params: Array, step: Array, bounds: Bounds | None) -> Array:
    """The next step length to try: a third, or just far enough to land on a bound rather than creep up to it."""
    if bounds is None:
        return length / 3
    room = np.where(step > 0, bounds[1] - params, bounds[0] - params) / step
    reach = np.where(room > 0, room * (1 + 1e-12), np.inf).min(-1)
    return np.where((reach < length) & (reach > length / 3), reach, length / 3)

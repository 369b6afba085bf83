"""Tail areas of Q = sum_j w_j chi2(df_j, ncp_j), to full relative accuracy.

With K the cumulant function, P(Q > x) is the integral of exp(K(s) - s x) / (2 pi i s) along any path that
crosses the real axis between 0 and the first branch point. Through the saddle point nothing cancels, and on
a hyperbola the trapezoid rule converges geometrically. Only the tail away from the mean is integrated.
"""

import math

import numpy as np

from drmst.numerics.compiled import Array, fused_kernel, kernel

# Tangents of the path's angle from the vertical, towards the side on which the integrand decays at first.
# That side can change further out, so the later slopes are tried if the first one fails.
SLOPES = (0.5, -0.5, 0.25, -0.25, 0.0)
FIRST_STEP = 0.11
HALVINGS = 7
PATH_END = 340.0  # cosh(t)^2 overflows soon after


@kernel
def log_tails(x: Array, weights: Array, df: Array, ncp: Array) -> Array:
    """Return (log P(Q <= x), log P(Q > x)), shape (2, m), for x of shape (m,) and terms of shape (m, k)."""
    out = np.empty((2, x.size))
    ratio, pole, shift = np.empty(weights.shape[1]), np.empty(weights.shape[1]), np.empty(weights.shape[1])
    for i in range(x.size):
        mean = 0.0
        for j in range(ratio.size):
            mean += weights[i, j] * (df[i, j] + ncp[i, j])
        side = 1 if x[i] >= mean else 0
        sign = 2.0 * side - 1.0
        unit = 0.0
        for j in range(ratio.size):
            unit = max(unit, 2 * sign * weights[i, j])
        bounded = unit == 0  # Q has no mass above zero
        if math.isnan(x[i]) or not math.isfinite(mean):
            far = np.nan
        elif (bounded and sign * x[i] >= 0) or math.isinf(x[i]):
            far = -np.inf
        else:
            unit = abs(x[i]) if bounded else unit
            for j in range(ratio.size):
                ratio[j] = max(2 * sign * weights[i, j] / unit, -1e300)
            far = _log_upper_tail(sign * x[i] / unit, ratio, df[i], ncp[i], bounded, pole, shift)
        out[side, i] = far
        out[1 - side, i] = math.log1p(-math.exp(far))
    return out


@kernel
def _log_upper_tail(x: float, ratio: Array, df: Array, ncp: Array, bounded: bool, pole: Array, shift: Array) -> float:
    """`ratio` is 2 w in units that put the branch point at 1. `pole` and `shift` are work space."""
    saddle, height, width = _saddle(x, ratio, df, ncp, bounded, pole, shift)
    if height < -1e17:  # the integral's logarithm is lost in rounding
        return height
    nearest, drift = 1.0, x * saddle
    for j in range(pole.size):
        nearest = max(nearest, abs(pole[j]))
        # Near the saddle, a term whose branch point is far away only shifts x.
        drift -= pole[j] * (0.5 * df[j] + shift[j]) / (1 + (5 * pole[j] * width) ** 2)
    scale = min(2.2 * width, 0.7 / nearest)
    # A near-normal integrand needs a steep path; one ruled by a branch point prefers to wrap around it.
    lean = (1 + 0.8 * (width * nearest) ** 2) * (1 if drift >= 0 else -1)
    step = FIRST_STEP
    for halving in range(HALVINGS):
        for slope in SLOPES:
            area = _trapezoid(x * saddle, pole, df, shift, scale, slope * lean, step, 30.0 * (1 + halving**3))
            if area > 0:
                return min(height + math.log(area), 0.0)
            if area == 0 and halving == 0:  # most likely a sound path that needs a finer step
                break
        step /= 2
    # Where the area underflows anyway, the saddle alone gives its logarithm well enough.
    return height + math.log(width / math.sqrt(2 * math.pi)) if height < -750 else np.nan


@kernel
def _saddle(
    x: float, ratio: Array, df: Array, ncp: Array, bounded: bool, pole: Array, shift: Array
) -> tuple[float, float, float]:
    """Return the saddle point c, K(c) - c x, and the saddle's width relative to c.

    Fills `pole` and `shift` so that term j of K(c + c z) - K(c) is
    -df_j/2 log(1 - pole_j z) + shift_j pole_j z / (1 - pole_j z).
    """
    # c is sought as exp(v) or logistic(v): both c and 1 - c then keep all their digits.
    low, high, v = -700.0, 700.0, 0.0
    branch = 0.0 if bounded else 1.0
    c = rest = curvature = 1.0
    for _ in range(100):
        odds = math.exp(v)
        rest = 1 / (1 + branch * odds)
        c = odds * rest
        up = up_slope = max(-x * c, 0.0)
        down_slope = max(x * c, 0.0)
        down = down_slope + 1
        curvature = 1.0
        for j in range(ratio.size):
            inverse = 1 / (rest + (branch - ratio[j]) * c)
            pole[j] = ratio[j] * c * inverse
            shift[j] = 0.5 * ncp[j] * inverse
            first = pole[j] * (0.5 * df[j] + shift[j])
            second = pole[j] * pole[j] * (0.5 * df[j] + 2 * shift[j])
            curvature += second
            if first > 0:
                up, up_slope = up + first, up_slope + first + second
            else:
                down, down_slope = down - first, down_slope - first - second
        if (up - down) ** 2 < 0.01 * curvature < np.inf or high - low < 1e-13:
            break
        low, high = (low, v) if up > down else (v, high)
        v -= math.log(up / down) / (rest * (up_slope / up - down_slope / down))
        if not low < v < high:
            v = 0.5 * (low + high)
    height = -x * c
    for j in range(ratio.size):
        near = abs(ratio[j] * c) < 0.5
        log_base = math.log1p(-ratio[j] * c) if near else math.log(rest + (branch - ratio[j]) * c)
        height += shift[j] * ratio[j] * c - 0.5 * df[j] * log_base
    return c, height, 1 / math.sqrt(curvature)


@fused_kernel
def _trapezoid(
    x: float, pole: Array, df: Array, shift: Array, scale: float, slope: float, step: float, growth_limit: float
) -> float:
    """Integrate along z = scale (slope (cosh t - 1) + i sinh t).

    Returns the area, or 0 if the step is too coarse to vouch for it, or -1 if the path is unusable.
    """
    total = second_alias = third_alias = 0.5
    growth, decay, rising, falling = math.exp(step), math.exp(-step), 0.5, 0.5
    for node in range(1, int(PATH_END / step)):
        rising, falling = rising * growth, falling * decay
        cosh, sinh = rising + falling, rising - falling
        z = complex(scale * slope * (cosh - 1), scale * sinh)
        value = _integrand(z, x, pole, df, shift) * complex(cosh, -slope * sinh)
        size = abs(value.real) + abs(value.imag)
        if not size < growth_limit:
            return -1.0
        total += value.real
        second_alias += value.real if node % 2 == 0 else -value.real
        third_alias += value.real if node % 3 == 0 else -0.5 * value.real
        if size < 1e-12 * total:
            # These sums are the errors of rules with twice and three times the step. Halving a step
            # squares the error; two of them guard against one being small by accident.
            resolved = abs(second_alias) < 4e-9 * total and abs(third_alias) < 1e-4 * total
            return total * step * scale / math.pi if resolved else 0.0
    return -1.0


@fused_kernel
def _integrand(z: complex, x: float, pole: Array, df: Array, shift: Array) -> complex:
    """exp(K(c + c z) - K(c) - x z) / (1 + z), for Im z > 0."""
    exponent = -x * z
    # Terms with one degree of freedom share one square root, whose branch is followed by its sign.
    product, sign = 1.0 + 0.0j, 1.0
    for j in range(pole.size):
        move = pole[j] * z
        factor = 1 - move
        if shift[j] != 0:
            exponent += move * factor.conjugate() * (shift[j] / (factor.real**2 + factor.imag**2))
        if df[j] == 1 and 1e-50 < abs(product.real) + abs(product.imag) < 1e50 and abs(move.imag) < 1e50:
            turned = product * factor
            if (product.imag >= 0) == (factor.imag > 0) != (turned.imag >= 0) and factor.imag != 0:
                sign = -sign
            product = turned
        else:
            log_modulus = 0.5 * math.log1p(move.real * (move.real - 2) + move.imag**2)
            exponent -= 0.5 * df[j] * complex(log_modulus, math.atan2(factor.imag, factor.real))
    modulus = math.sqrt(product.real**2 + product.imag**2)
    long = math.sqrt(0.5 * (modulus + abs(product.real)))
    short = 0.5 * abs(product.imag) / long
    real, imag = (long, short) if product.real >= 0 else (short, long)
    inverse_root = complex(real, -imag if product.imag >= 0 else imag)
    size = sign * math.exp(exponent.real) / (modulus * ((1 + z.real) ** 2 + z.imag**2))
    phase = complex(math.cos(exponent.imag), math.sin(exponent.imag))
    return size * phase * inverse_root * (1 + z.conjugate())

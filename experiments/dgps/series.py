"""Stationary series with mean 0 and variance 1, and quadrature rules for their laws."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal, NamedTuple

import numpy as np

from drmst.numerics.compiled import Array
from drmst.numerics.windows import moving_sums
from experiments.dgps.base import Process
from experiments.dgps.normals import standard_normal
from experiments.values import Lags, Range, Size

ROOT3 = np.sqrt(3)
REACH = 60.0  # of a quadrature rule; t(5) has under 1e-8 of its mass beyond


class Law(NamedTuple):
    draw: Callable[[np.random.Generator, tuple[int, ...]], Array]
    characteristic: Callable[[Array], Array]


LAWS = {
    "normal": Law(standard_normal, lambda t: np.exp(-t * t / 2)),
    "uniform": Law(lambda rng, shape: rng.uniform(-ROOT3, ROOT3, shape), lambda t: np.sinc(ROOT3 * t / np.pi)),
    "t": Law(
        lambda rng, shape: rng.standard_t(5, shape) * np.sqrt(0.6),
        lambda t: (1 + ROOT3 * np.abs(t) + t * t) * np.exp(-ROOT3 * np.abs(t)),
    ),
    "exponential": Law(
        lambda rng, shape: rng.standard_exponential(shape) - 1, lambda t: np.exp(-1j * t) / (1 - 1j * t)
    ),
}


@dataclass(frozen=True, kw_only=True)
class SeriesProcess(Process):
    """Each series is an equal-weight moving average of tau + 1 innovations, then an AR(1) filter if `ar` is set.

    The base of a DGP that is built from such series, each with mean 0 and variance 1. A subclass adds the field `n`
    and any of its own, and defines `draw` with the help of `series`.

    Parameters
    ----------
    tau : int, default 0
        The order of the moving average.
    innovations : {"normal", "uniform", "t", "exponential"}, default "normal"
        Their law. The t has 5 degrees of freedom, and the exponential is centred.
    ar : float, default 0
        The coefficient of the AR(1) filter, from -0.99 to 0.99.
    season : int, default 1
        The lag at which that filter acts.
    ma : float, default 0
        The coefficient of a further MA(1) filter, from -1 to 1.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import numpy as np
    >>> from experiments.dgps.series import SeriesProcess
    >>> from experiments.values import Coefficient, Rows
    >>> @dataclass(frozen=True, kw_only=True)
    ... class Line(SeriesProcess):
    ...     n: Rows = 200
    ...     slope: Coefficient = 1.0
    ...     def draw(self, rng, replications):
    ...         x, e = self.series(rng, 2, replications)
    ...         return {"x": x, "y": self.slope * x + e}
    >>> y = Line(tau=2, slope=0).draw(np.random.default_rng(0), 500)["y"]
    >>> y.shape, round(float(y.var()), 1)
    ((500, 200), 1.0)
    """

    tau: Lags = 0
    innovations: Literal["normal", "uniform", "t", "exponential"] = "normal"
    ar: Annotated[float, Range(-0.99, 0.99)] = 0.0
    season: Size = 1
    ma: Annotated[float, Range(-1, 1)] = 0.0

    has_rule: ClassVar[bool] = True  # false where `series` is changed, so that `rule` no longer gives its law

    def shocks(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Uncorrelated innovations with variance 1, with time on the last axis."""
        return LAWS[self.innovations].draw(rng, shape)

    def series(self, rng: np.random.Generator, count: int, replications: int) -> Array:
        """Independent series, shape (count, replications, n)."""
        response = self.impulse_response()
        series = self.shocks(rng, (count, replications, self.n + len(response) - 1))
        if self.tau:
            series = moving_sums(series, self.tau + 1)
        if self.ma:
            series = series[..., 1:] + self.ma * series[..., :-1]
        if self.ar:
            from scipy.signal import lfilter

            series = lfilter([1], np.r_[1, np.zeros(self.season - 1), -self.ar], series)[..., -self.n :]
        if len(response) > 1:
            series /= np.linalg.norm(response)
        return series

    def rule(self, parts: list[tuple[float, int]], step: float = 0.1) -> tuple[Array, Array]:
        """Nodes and weights for a sum of independent terms, each `scale` times a standardised sum of `count` series.

        The weights are the band-limited density on a lattice, which integrates smooth functions almost exactly.
        """
        size, response = 2 * int(REACH / step), self.impulse_response()
        t = 2 * np.pi * np.fft.fftfreq(size, step)
        characteristic = np.exp(-((t * step / 2.5) ** 16))
        for scale, count in parts:
            loadings, repeats = np.unique(
                response * scale / np.linalg.norm(response) / np.sqrt(count), return_counts=True
            )
            terms = LAWS[self.innovations].characteristic(t * loadings[:, None])
            characteristic = characteristic * np.prod(terms ** (count * repeats[:, None]), 0)
        weights = np.fft.fft(characteristic).real / size
        kept = np.abs(weights) > 1e-15
        return np.fft.fftfreq(size, 1 / (size * step))[kept], weights[kept] / weights[kept].sum()

    def impulse_response(self) -> Array:
        """Cut where the AR(1) filter has forgotten its start."""
        box = np.convolve(np.ones(self.tau + 1), [1, self.ma] if self.ma else [1])
        if not self.ar:
            return box
        decay = self.ar ** np.arange(int(-20 / np.log(abs(self.ar))) + 2)
        return np.convolve(box, np.trim_zeros(np.kron(decay, np.arange(self.season) == 0)))

"""Processes for the examples in Golden's paper."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from scipy import special

from drmst.formulas.expressions import parse
from drmst.models.specifications import Regression, Specification
from drmst.numerics.compiled import Array
from experiments.dgps.base import Data, linear_risk, plain_regressors, quadrature_risk
from experiments.dgps.series import SeriesProcess
from experiments.values import Coefficient, Range, Rows, Share


@dataclass(frozen=True, kw_only=True)
class Curve(SeriesProcess):
    """y = `mean` + e, where `mean` is an expression in x and `mix`, and x has standard deviation `spread`."""

    n: Rows = 200
    mean: str = "(1 - mix) * x**2 + mix * x**4"
    mix: Coefficient = 0.5
    spread: Annotated[float, Range(1e-3, 1e3)] = 1.0

    def _rows(self, x: Array, error: Array) -> Data:
        scope = {"x": self.spread * x, "mix": self.mix}
        return {"x": self.spread * x, "y": parse(self.mean).evaluate(lambda name, lag: scope[name]) + error}

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        return self._rows(*self.series(rng, 2, replications))

    def risk(self, model: Specification) -> float | None:
        if getattr(model, "family", None) not in ("gaussian", "least_squares"):
            return None
        x, weights = self.rule([(1, 1)], 0.05 / max(self.spread, 1))
        # A quadratic loss sees only the error's first two moments, which -1 and 1 have.
        return quadrature_risk(model, self._rows(np.tile(x, 2), np.repeat([-1, 1], len(x))), np.tile(weights / 2, 2))


@dataclass(frozen=True, kw_only=True)
class Positive(SeriesProcess):
    """y = exp(x / 2) e, where e is lognormal with probability `mix` and gamma otherwise; log e's moments agree."""

    n: Rows = 200
    mix: Share = 0.5
    shape: Annotated[float, Range(0.5, 1e3)] = 1.5

    def _log_moments(self) -> tuple[float, float]:
        return special.digamma(self.shape), np.sqrt(special.polygamma(1, self.shape))

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        x = self.series(rng, 1, replications)[0]
        lognormal, gamma = rng.lognormal(*self._log_moments(), x.shape), rng.gamma(self.shape, 1, x.shape)
        return {"x": x, "y": np.exp(x / 2) * np.where(rng.random(x.shape) < self.mix, lognormal, gamma)}

    def risk(self, model: Specification) -> float | None:
        plain = isinstance(model, Regression) and model.has_intercept and plain_regressors(model) == {("x", 0)}
        if not plain or getattr(model, "family", None) not in ("gamma", "lognormal"):
            return None
        centre, spread = self._log_moments()
        z = np.arange(-35, 12, 0.05)
        log_error = centre + spread * z
        laws = np.exp(-z * z / 2), special.softmax(self.shape * log_error - np.exp(log_error))
        weights = self.mix * laws[0] / laws[0].sum() + (1 - self.mix) * laws[1]
        x = np.repeat([-1.0, 1.0], len(z))  # both models have the right slope, so only x's mean matters
        return quadrature_risk(model, {"x": x, "y": np.exp(x / 2 + np.tile(log_error, 2))}, np.tile(weights / 2, 2))


@dataclass(frozen=True, kw_only=True)
class Categories(SeriesProcess):
    """Three categories, with log odds beta_a x_a + beta_b x_b / 2 and beta_b x_b against the first."""

    n: Rows = 200
    beta_a: Coefficient = 1.0
    beta_b: Coefficient = 1.0

    def _chances(self, x_a: Array, x_b: Array) -> Array:
        return special.softmax([0 * x_a, self.beta_a * x_a + self.beta_b * x_b / 2, self.beta_b * x_b], 0)

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        x_a, x_b = self.series(rng, 2, replications)
        passed = self._chances(x_a, x_b)[:2].cumsum(0) < rng.random(x_a.shape)
        return {"x_a": x_a, "x_b": x_b, "y": passed.sum(0, float)}

    def risk(self, model: Specification) -> float | None:
        used = plain_regressors(model)
        if used not in ({("x_a", 0)}, {("x_b", 0)}) or used is None or getattr(model, "family", None) != "mnlogit":
            return None
        (x, weights), name = self.rule([(1, 1)], 0.15), used.pop()[0]
        chances = self._chances(*np.meshgrid(x, x, indexing="ij" if name == "x_a" else "xy")) @ weights
        nodes = {name: np.tile(x, 3), "y": np.repeat([0.0, 1, 2], len(x))}
        return quadrature_risk(model, nodes, (chances * weights).ravel())


@dataclass(frozen=True, kw_only=True)
class MovingAverage(SeriesProcess):
    """y_t = e_t + theta_1 e_(t-1) + theta_2 e_(t-2). With k lags in a model, set test_tau to tau + 2 + k."""

    n: Rows = 200
    theta_1: Coefficient = 0.4
    theta_2: Coefficient = 0.5

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        e = replace(self, n=self.n + 2).series(rng, 1, replications)[0]
        return {"y": e[:, 2:] + self.theta_1 * e[:, 1:-1] + self.theta_2 * e[:, :-2]}

    def risk(self, model: Specification) -> float | None:
        used = plain_regressors(model)
        if used is None or not all(name == "y" and lag for name, lag in used):
            return None
        response, lags = self.impulse_response(), np.array([0, *(lag for _, lag in used)])
        response = np.convolve(response / np.linalg.norm(response), [1, self.theta_1, self.theta_2])
        covariances = np.correlate(np.pad(response, (0, lags.max())), response)
        return linear_risk(model, 1 / np.linalg.inv(covariances[np.abs(lags[:, None] - lags)])[0, 0])


@dataclass(frozen=True, kw_only=True)
class Overdifferenced(SeriesProcess):
    """The counter-example to A12: the errors of forecasts x_a and x_b are one series, one step apart.

    The difference in squared error is then v_t - v_(t-1), whose long-run variance is zero.
    """

    n: Rows = 200

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        e = replace(self, n=self.n + 1).series(rng, 1, replications)[0]
        return {"y": np.zeros((replications, self.n)), "x_a": e[:, 1:], "x_b": e[:, :-1]}

    def risk(self, model: Specification) -> float | None:
        x, weights = self.rule([(1, 1)])
        one_forecast = len({name for name, _ in model.needs} - {"y"}) == 1
        return quadrature_risk(model, {"y": 0 * x, "x_a": x, "x_b": x}, weights) if one_forecast else None

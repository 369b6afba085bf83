"""A response driven by two sets of regressors, each of which one model sees."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from drmst.models.families.continuous import Gaussian
from drmst.models.index_loss import Data as FamilyData
from drmst.models.specifications import Regression as RegressionModel
from drmst.models.specifications import Specification
from drmst.numerics.compiled import Array
from drmst.numerics.jet import Jet, variables
from drmst.numerics.logistic import logistic_terms
from experiments.dgps.base import Data, columns, linear_risk, plain_regressors, quadrature_risk
from experiments.dgps.series import SeriesProcess
from experiments.values import Coefficient, Length, Rows, Share, Size


@dataclass(frozen=True, kw_only=True)
class TwoSets(SeriesProcess):
    """The index is beta_a sum(x_a) / sqrt(k_a) + beta_b sum(x_b) / sqrt(k_b).

    `shift` makes a local alternative: it raises beta_a if negative, and beta_b if positive, by
    |shift| sqrt((tau + 1)(1 + beta^2) / n), which gives moderate power at any n. `stretch` multiplies that, for
    designs whose dependence tau does not tell.
    """

    n: Rows = 200
    beta_a: Coefficient = 0.5
    beta_b: Coefficient = 0.5
    k_a: Size = 1
    k_b: Size = 1
    shift: Coefficient = 0.0
    stretch: Length = 1.0

    @property
    def width(self) -> int:
        return self.k_a + self.k_b + 1

    @property
    def effects(self) -> dict[str, tuple[float, int]]:
        """Each set's coefficient and size."""

        def raised(beta: float, shift: float) -> float:
            return beta + max(shift, 0) * self.stretch * np.sqrt((self.tau + 1) * (1 + beta * beta) / self.n)

        return {"x_a": (raised(self.beta_a, -self.shift), self.k_a), "x_b": (raised(self.beta_b, self.shift), self.k_b)}

    def index_and_regressors(self, series: Array) -> tuple[Array, dict[str, Array]]:
        loadings = np.concatenate([np.full(k, beta / np.sqrt(k)) for beta, k in self.effects.values()])
        index = (loadings @ series.reshape(len(series), -1)).reshape(series.shape[1:])
        return index, {"x_a": columns(series[: self.k_a]), "x_b": columns(series[self.k_a :])}

    def omitted(self, model: Specification) -> dict[str, tuple[float, int]] | None:
        used = plain_regressors(model)
        if used is None or not used <= {("x_a", 0), ("x_b", 0)}:
            return None
        return {name: effect for name, effect in self.effects.items() if (name, 0) not in used}


@dataclass(frozen=True, kw_only=True)
class Regression(TwoSets):
    """y = index + e. The share `heteroskedasticity` of e's variance follows the square of the first x_a."""

    heteroskedasticity: Share = 0.0

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        series = self.series(rng, self.width, replications)
        y, regressors = self.index_and_regressors(series[:-1])
        share = self.heteroskedasticity
        y += series[-1] * np.sqrt(1 - share + share * series[0] ** 2) if share else series[-1]
        return {"y": y, **regressors}

    def risk(self, model: Specification) -> float | None:
        if not isinstance(model, RegressionModel) or (omitted := self.omitted(model)) is None:
            return None
        if isinstance(model.family, str) or self.heteroskedasticity or not self.has_rule:
            return linear_risk(model, 1 + sum(beta**2 for beta, _ in omitted.values()))
        if not isinstance(model.family, LogisticErrors) or not model.has_intercept:
            return None
        # What the model leaves out is independent of what it includes, so only the residual's law matters.
        residuals, weights = self.rule([(1, 1), *omitted.values()])
        return quadrature_risk(RegressionModel("y ~ 1", model.family), {"y": residuals}, weights)


@dataclass(frozen=True, kw_only=True)
class Logistic(TwoSets):
    """y is 1 with the index as its log odds."""

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        index, regressors = self.index_and_regressors(self.series(rng, self.width - 1, replications))
        # The loss's slope is the probability less the response, and a uniform response makes it a coin.
        return {"y": (logistic_terms(rng.random(index.shape), index)[1] > 0).astype(float), **regressors}

    def risk(self, model: Specification) -> float | None:
        omitted, family = self.omitted(model), getattr(model, "family", None)
        if omitted is None or family not in ("logit", "probit") or (not omitted and family != "logit"):
            return None
        # Regressors of a set are exchangeable and the loss is convex, so the best model uses only their sum.
        name = "x_a" if "x_b" in omitted else "x_b"
        (beta, k), (other_beta, other_k) = self.effects[name], self.effects["x_b" if name == "x_a" else "x_a"]
        step = max(0.3 / max(abs(beta), abs(other_beta), 1.5), 0.03)
        (sums, weights), (other_sums, other_weights) = self.rule([(1, k)], step), self.rule([(1, other_k)], step)
        chance = special.expit(beta * sums[:, None] + other_beta * other_sums)
        if not omitted:
            return float(weights @ (special.entr(chance) + special.entr(1 - chance)) @ other_weights)
        ones = weights * (chance @ other_weights)
        nodes = {"y": np.repeat([1.0, 0.0], len(sums)), name: np.tile(sums, 2)}
        return quadrature_risk(model, nodes, np.concatenate([ones, weights - ones]))


class LogisticErrors(Gaussian):
    """Linear regression with logistic errors. It shares no distribution with the Gaussian model."""

    name, is_linear = "logistic_errors", False

    def loss(self, data: FamilyData, indexes: list[Array]) -> Jet:
        mean, log_variance = variables(indexes)
        log_scale = 0.5 * log_variance + np.log(np.sqrt(3) / np.pi)
        z = (data[0] - mean) * np.exp(-log_scale)
        return 2 * z.then(*logistic_terms(np.array(0.5), z.value)) + log_scale

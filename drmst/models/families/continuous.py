"""Families for a continuous response."""

import numpy as np
from scipy import special

from drmst.formulas.design import Index
from drmst.models.families.base import Average, Family
from drmst.models.index_loss import Data
from drmst.models.linear import gaussian_terms
from drmst.numerics.compiled import Array
from drmst.numerics.jet import Jet, variables

LOG_2PI = np.log(2 * np.pi)


class LeastSquares(Family):
    name, kind, is_linear = "least_squares", "squared_error", True

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        miss = indexes[0] - data[0]
        return Jet(miss * miss, {0: 2 * miss}, {(0, 0): 2.0})

    def start_indexes(self, data: Data, average: Average) -> list[Array]:
        return [data[0]]


class Gaussian(LeastSquares):
    name, kind, normal_errors = "gaussian", "density", True
    has_orthogonal_extras = True
    dispersion_index = Index(("<log variance>",))

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        mean, log_variance = indexes
        precision = np.exp(-log_variance)
        loss, slope, half_square = gaussian_terms(mean - data[0], precision, log_variance + LOG_2PI)
        return Jet(loss, {0: slope, 1: 0.5 - half_square}, {(0, 0): precision, (0, 1): -slope, (1, 1): half_square})

    def boundaries_to(self, smaller: Family) -> int | None:
        """A lognormal model is a Gaussian one of log y."""
        return 0 if {self.name, smaller.name} == {"gaussian", "lognormal"} else super().boundaries_to(smaller)

    def start_extras(self, data: Data, index: Array, average: Average) -> list[Array]:
        return [np.log(average((data[0] - index) ** 2))]


class Positive(Family):
    """A `Family` for a positive response. Its `data` are (log y, y), and `loss` is that of log y.

    Attributes
    ----------
    kind, support : str
        "density" and "positive numbers". Other responses are refused, and the Jacobian log y is added to the loss.

    Examples
    --------
    >>> import numpy as np
    >>> import drmst
    >>> from drmst.extend import Positive, variables
    >>> class Exponential(Positive):
    ...     name = "exponential"
    ...
    ...     def loss(self, data, indexes):
    ...         (log_mean,) = variables(indexes)
    ...         return data[1] * np.exp(-log_mean) + log_mean - data[0]
    ...
    ...     def start_indexes(self, data, average):
    ...         return [data[0]]
    >>> np.exp(drmst.Regression("y ~ 1", Exponential()).fit({"y": [1.0, 2.0, 6.0]}).params).round(2)
    array([3.])
    """

    kind, support, normal_errors = "density", "positive numbers", False

    def prepare(self, y: Array) -> Data:
        return np.log(y), y

    def constant(self, data: Data) -> Array | None:
        return data[0]

    def outside_support(self, y: Array) -> Array | None:
        return y <= 0


class Lognormal(Positive, Gaussian):
    name = "lognormal"


class Gamma(Positive):
    name, has_orthogonal_extras = "gamma", True
    dispersion_index = Index(("<log dispersion>",))

    def typical(self, y: Array, indexes: list[Array]) -> Array:
        return np.exp(indexes[0])

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        log_mean, log_dispersion = indexes
        shape = np.exp(-log_dispersion)
        log_ratio = data[0] - log_mean
        scaled = shape * np.exp(log_ratio)
        slope = shape - scaled
        deviance = -slope - shape * log_ratio
        bend = shape * (special.digamma(shape) + log_dispersion)
        return Jet(
            deviance + (special.gammaln(shape) + shape * (1 + log_dispersion)),
            {0: slope, 1: -bend - deviance},
            {(0, 0): scaled, (0, 1): -slope, (1, 1): deviance + (bend - shape + shape**2 * special.zeta(2, shape))},
        )

    def start_indexes(self, data: Data, average: Average) -> list[Array]:
        return [np.log(data[1] + 0.1 * average(data[1]))]

    def start_extras(self, data: Data, index: Array, average: Average) -> list[Array]:
        log_ratio = data[0] - index
        spread = np.log(average(np.exp(log_ratio))) - average(log_ratio)
        spread = np.maximum(spread, 0)
        return [np.log(12 * spread / (3 - spread + np.sqrt((spread - 3) ** 2 + 24 * spread)))]


class InverseGaussian(Gamma):
    name = "inverse_gaussian"

    def loss(self, data: Data, indexes: list[Array]) -> Jet:
        log_mean, log_dispersion = variables(indexes)
        y = data[1]
        return 0.5 * ((np.exp(-log_mean) * y - 1) ** 2 * np.exp(-log_dispersion) / y + log_dispersion)

    def constant(self, data: Data) -> Array | None:
        return 1.5 * data[0] + 0.5 * LOG_2PI

    def start_extras(self, data: Data, index: Array, average: Average) -> list[Array]:
        return [np.log(average((data[1] * np.exp(-index) - 1) ** 2 / data[1]))]

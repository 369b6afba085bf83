"""What a DGP provides."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drmst.core.status import Status
from drmst.formulas.sample import Sample
from drmst.models.specifications import Regression
from drmst.numerics.compiled import Array
from experiments.core.streams import block_size

Data = Mapping[str, Array]  # each (replications, n), or (replications, n, k) for several regressors


class Process:
    """Subclass it as a frozen dataclass."""

    n: int
    tau: int

    @property
    def width(self) -> int:
        """Roughly how many series a data set has, for sizing work."""
        return 3

    @property
    def block(self) -> int:
        """Replications that are drawn together, from one generator."""
        return block_size(self.n)

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        raise NotImplementedError

    def risk(self, model: Any) -> float | None:
        """The model's expected loss at its best parameters, or None if that is not known."""
        return None

    def risk_gap(self, models: tuple[Any, Any] | None) -> float | None:
        risks = [self.risk(model) for model in models or ()]
        return risks[0] - risks[1] if risks and risks[0] is not None and risks[1] is not None else None


def quadrature_risk(model: Any, nodes: Data, weights: Array) -> float | None:
    """Fit the model to quadrature nodes, whose weights add up to 1 and may be slightly negative."""
    if not all(name in nodes and not lag for name, lag in model.needs) or not model.needs or model.regulariser:
        return None
    sample = Sample({name: column[None] for name, column in nodes.items()}, model.needs)
    sample.weights = 1e9 * weights
    fit = model.fit_sample(sample)
    return float(fit.loss[0] @ weights) if fit.status[0] == Status.OK else None


def plain_regressors(model: Any) -> set[tuple[str, int]] | None:
    """The columns and lags of a regression of y on columns as they are; None for any other model."""
    return model.plain_columns("y") if isinstance(model, Regression) and model.regulariser is None else None


def linear_risk(model: Any, variance: float) -> float | None:
    """The risk of a linear model that leaves this much variance unexplained."""
    risks = {"gaussian": 0.5 * (np.log(2 * np.pi * variance) + 1), "least_squares": variance}
    return risks.get(model.family)


def columns(series: Array) -> Array:
    """Series (k, replications, n) as one entry of the data."""
    return series[0] if len(series) == 1 else np.moveaxis(series, 0, -1)

"""Theorems 1 and 2 and Lemma 1, on a design whose every limit has a closed form."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from drmst.inference.linking import make_contrast
from drmst.models.criterion import Ridge
from drmst.models.specifications import Regression
from drmst.numerics.compiled import Array
from drmst.numerics.linalg import block_diagonal, whitener
from drmst.results.comparison import evaluate
from experiments.core.streams import digest, generator
from experiments.core.tally import Map
from experiments.dgps import regression
from experiments.verification.rules import Row, near, small_distance

SIZES, TAU, BETA = (1600, 6400), 1, 0.5
SLOPE_ALLOWANCE = 0.03  # for terms of order 1 / n in the errors


def rows(seed: int, replications: int, parallel_map: Map) -> Iterator[Row]:
    small, large = parallel_map(errors, [(seed, n, replications) for n in SIZES])
    standardised = large.pop("standardised")
    for name in large:
        squares = [np.square(found[name]).reshape(len(found[name]), -1).sum(1) for found in (small, large)]
        spread = np.sqrt(sum(part.var() / part.mean() ** 2 / len(part) for part in squares))
        scale = 2 * np.log(SIZES[1] / SIZES[0])
        finding = near(np.log(squares[1].mean() / squares[0].mean()) / scale, spread / scale, -0.5, SLOPE_ALLOWANCE)
        yield finding.claim(f"{name}: slope of log error on log n")
    chances = np.column_stack([special.ndtr(standardised), special.chdtr(6, np.square(standardised).sum(1))])
    distance = np.abs(np.sort(chances, 0) - (np.arange(len(chances))[:, None] + 0.5) / len(chances)).max()
    yield small_distance(distance, len(chances), "standard normal", 7).claim(
        "Lemma 1, each standardised estimate and their joint length"
    )


def errors(seed: int, n: int, replications: int) -> dict[str, Array]:
    """Each estimator less its limit, for every replication."""
    process, stream = regression.Regression(n=n, tau=TAU, beta_a=BETA, beta_b=BETA), digest(seed, "estimators", n)
    blocks = [_block_errors(process, generator(stream, block)) for block in range(-(-replications // 20))]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _block_errors(process: regression.Regression, rng: np.random.Generator) -> dict[str, Array]:
    data = process.draw(rng, 20)
    a, b = Regression("y ~ x_a").fit(data), Regression("y ~ x_b").fit(data)
    ridge = Regression("y ~ x_a", regulariser=Ridge(2)).fit(data)
    assert a.hessian is not None and b.hessian is not None and a.params is not None and b.params is not None
    result = evaluate(contrast := make_contrast(a, b, TAU), "drmst")
    assert result.variance_test is not None
    hessian = block_diagonal([a.hessian, b.hessian])
    covariance = contrast.dependence.covariance(a.score_series, b.score_series)

    # v is each model's residual variance, and `echo` the sum over all lags of the squared autocorrelation.
    v, echo = 1 + BETA**2, sum((1 - abs(lag) / (TAU + 1)) ** 2 for lag in range(-TAU, TAU + 1))
    params, curvature = np.array([0, BETA, np.log(v)]), np.array([1 / v, 1 / v, 0.5])
    own = np.diag([TAU + 1, echo, echo]) * curvature
    shared = np.array([[TAU + 1, 0, 0], [0, BETA**2 * echo, BETA * echo], [0, BETA * echo, echo / 2]]) / v**2
    true_hessian, true_covariance = np.diag(np.tile(curvature, 2)), np.block([[own, shared], [shared, own]])
    true_r = np.block([[-own, -shared], [shared, own]]) @ np.linalg.inv(true_hessian)
    miss = np.concatenate([a.params, b.params], 1) - np.tile(params, 2)
    return {
        "Theorem 1, mean loss": a.loss.mean(1) - 0.5 * (np.log(2 * np.pi * v) + 1),
        "Theorem 1, A": hessian - true_hessian,
        "Theorem 1, B": covariance - true_covariance,
        "Theorem 1, sigma^2": result.variance_test.variance - echo * (1 - 1 / v**2),
        "Theorem 1, r": result.diagnostics.autocorrelation - (echo - 1) / (2 * TAU),
        "Theorem 1, eigenvalues of R": contrast.uncentred.eigenvalues - np.sort(np.linalg.eigvals(true_r).real),
        "Theorem 2, minimiser of the loss": miss,
        "Theorem 2, minimiser with a ridge penalty": ridge.params - params,
        "standardised": np.sqrt(process.n) * np.matvec(whitener(covariance) @ hessian, miss),
    }

"""The docs' nested score test, with dense matrices. Frequency weights are repeated rows."""

import math
from typing import NamedTuple

import literal
import literal_spectrum
import numpy as np
from scipy import linalg, optimize, special, stats


class Rows(NamedTuple):
    """The derivatives of each row's loss by its linear predictor, at the smaller fit."""

    slope: np.ndarray
    curvature: np.ndarray
    expected: np.ndarray


def gaussian(y, index, log_variance):
    precision = np.full(len(y), math.exp(-log_variance))
    return Rows((index - y) * precision, precision, precision)


def logit(y, index):
    chance = special.expit(index)
    return Rows(chance - y, chance * (1 - chance), chance * (1 - chance))


def negbin(y, index, alpha):
    mean = np.exp(index)
    spread = 1 + alpha * mean
    return Rows((mean - y) / spread, mean * (1 + alpha * y) / spread**2, mean / spread)


def flip_tail(vectors, discount, edges):
    """`vectors` are (m, k), and Q is scaled to a mean of 1."""
    vectors = vectors / math.sqrt(np.sum(vectors**2))
    gram, total = vectors @ vectors.T, vectors.sum(0)
    apart = gram - np.diag(np.diag(gram))
    variance, third = 2 * np.sum(apart**2), max(8 * np.trace(apart @ apart @ apart), 0)
    along, worth = vectors @ total / np.linalg.norm(total), sum(np.sqrt(np.diag(gram))) ** 2
    top = max(sum(abs(along)) ** 2, worth * np.sum(gram**2))

    def beta(bottom):
        mean = (1 - bottom) / (top - bottom)
        size = mean * (1 - mean) * (top - bottom) ** 2 / variance - 1
        return size * mean, size * (1 - mean), bottom, top - bottom

    def excess(bottom):
        return stats.beta.stats(*beta(bottom), moments="s") - third / variance**1.5

    tail = stats.beta.sf(
        total @ total * discount, *beta(optimize.brentq(excess, -1e4, 1 - 1.001 * variance / (top - 1)))
    )
    decisive = sum(along > -sum(along[along < 0]))
    if tail < (agreeing := 2.0 ** (1 - max(decisive, worth))):
        edges.add("few signs")
    return max(tail, agreeing)


def by_gain(pair, k):
    white = pair.b.score @ np.linalg.inv(linalg.sqrtm(pair.b.hessian))
    kernel, df = literal_spectrum.kernel([white.T], set(), pair.tau, panel=pair.panel)
    largest = np.linalg.eigvalsh(white.T @ kernel @ white / pair.n)[-1]
    df = min(df, literal_spectrum.band(pair.n, pair.tau))
    return 2 * math.sqrt(stats.f.sf(2 * sum(pair.d) / (k * largest), k, df))


def nested_score(pair, alpha, rows, shared, extra):
    """B is the larger model. It adds the regressors `extra` (n, k) to `shared`, whose first is the intercept."""
    n, k = extra.shape
    absorbed = np.linalg.solve(shared.T @ np.diag(rows.curvature) @ shared, shared.T @ np.diag(rows.curvature) @ extra)
    new = extra - shared @ absorbed
    new = new @ np.linalg.inv(linalg.sqrtm(new.T @ np.diag(rows.expected) @ new / n))
    u = rows.slope[:, None] * new
    q, discount = u.sum(0) @ u.sum(0) / n, 1 - pair.p / n

    if pair.tau == 0:
        v = pair.covariance(u, pair.links(0))
    else:
        kernel, df = literal_spectrum.kernel([u.T], pair.edges, pair.tau, panel=pair.panel)
        v = u.T @ kernel @ u / n
    size = np.trace(v) ** 2 / np.trace(v @ v)
    if pair.tau != 0:
        own = stats.f.sf(discount * q / np.trace(v), size, df * size / k)
        own = pair.at_most(own, by_gain(pair, k), "the gain bounds it")
    elif pair.clusters is None:
        own = flip_tail(u, discount, pair.edges)
    else:
        hat = shared @ np.linalg.pinv(shared)
        members = [np.equal(pair.clusters, label) for label in set(pair.clusters)]
        totals = np.array([u[its].sum(0) for its in members])
        leverages = [np.trace(new[its].T @ hat[np.ix_(its, its)] @ new[its]) / np.sum(new[its] ** 2) for its in members]
        left = [pair.at_least(1 - leverage, 0.1, "leverage at 0.9") for leverage in leverages]
        own = flip_tail(totals, discount * stats.hmean(left, weights=np.sum(totals**2, 1)), pair.edges)

    phi = np.mean(rows.slope**2) / np.mean(rows.expected)
    kurtosis = np.mean(rows.slope**4) / np.mean(rows.slope**2) ** 2
    h = sum((one @ one) ** 2 for one in u) / np.sum(u**2) ** 2
    believed = min(1, np.linalg.eigvalsh(v)[-1] / phi + 4 * k * kurtosis * h)
    r_squared, df = q / (n * phi), n - pair.q + 1
    pooled = stats.f.sf(r_squared / k / ((1 - r_squared) / df) / believed, k, df)
    pair.edges.add("own variation" if own > pooled else "pooled" if believed == 1 else "pooled and lowered")

    pvalue, statistic = max(own, pooled), q * np.trace(v) / np.trace(v @ v)
    return {
        "difference": pair.d.mean(),
        "statistic": statistic,
        "difference_pvalue": pvalue,
        "interval": literal.nested_interval(pair, alpha, pvalue, size, statistic),
    }

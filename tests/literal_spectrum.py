"""The docs' long-run variance for series of unknown reach, with dense matrices. Series are (k, n)."""

import math

import numpy as np
from scipy import stats

SEASONS = (3, 4, 5, 6, 7, 12, 24, 52)


def cosines(n, q):
    if n > 2048:
        stretches = np.searchsorted([j * n // 2048 for j in range(2048)], range(n), "right") - 1
        stairs = cosines(2048, q)[:, stretches] * math.sqrt(2048 / n)
        return stairs - stairs.mean(1, keepdims=True)
    return np.array(
        [[math.sqrt(2 / n) * math.cos(math.pi * j * (i + 0.5) / n) for i in range(n)] for j in range(1, q + 1)]
    )


def autoregressions(angles, n, longest_memory):
    top = math.atanh(1 - 1 / max(longest_memory, 2))
    for step in range(12):
        phi = math.tanh(top * (step + 0.5) / 12)
        # 1 + 2 sum (1 - lag / n) phi^lag, in a form that allows a fraction of a season
        of_mean = 1 + 2 * phi / (1 - phi) * (1 - (1 - phi**n) / (n * (1 - phi)))
        yield (1 - phi**2) / np.abs(1 - phi * np.exp(1j * angles)) ** 2 / of_mean


def correlation(series, lag):
    return sum(one[i] * one[i - lag] for one in series for i in range(lag, len(one))) / np.sum(series**2)


def shapes_of_any_reach(series, angles):
    """Each with its prior odds."""
    n = series.shape[1]
    found = [(shape, 1) for shape in autoregressions(angles, n, 4 * n)]
    centred = series[:, :2048] - series[:, :2048].mean(1, keepdims=True)
    filtered = centred[:, 1:] - correlation(centred, 1) * centred[:, :-1]

    def evidence(lags, most):
        r = sum(correlation(filtered, lag) for lag in lags) / math.sqrt(len(lags))
        return math.exp(min(filtered.shape[1] * max(r, 0) ** 2 / 2, most))

    for noise in (0.03, 0.1):
        odds = 0.05 * evidence(range(2, 7), 4)
        found += [
            ((1 - noise) * shape + noise, odds) for shape in autoregressions(angles, n, min(max(n / 10, 20), n / 5))
        ]
    for season in SEASONS:
        if (cycles := n / season) >= 3:
            odds = 0.003 * evidence([season], 8)
            found += [(shape, odds) for shape in autoregressions(season * angles, cycles, 4 * cycles)]
    return found


def shapes_within(tau, angles):
    moving_sum = np.abs(sum(np.exp(1j * lag * angles) for lag in range(tau + 1))) ** 2 / (tau + 1) ** 2
    return [(1 - step / 11 + step / 11 * moving_sum, 1) for step in range(12)]


def band(n, tau, maxlags=0):
    return min(400, min(math.floor(1.1 * n ** (2 / 3)), n // (maxlags + 1)) if tau is None else n // (tau + 1))


def spectrum(series, tau=None, maxlags=0):
    """The weights of the squared coefficients, and the degrees of freedom."""
    k, n = series.shape
    q = band(n, tau, maxlags)
    angles, squares = math.pi * np.arange(1, q + 1) / n, (series @ cosines(n, q).T) ** 2
    shapes = shapes_of_any_reach(series, angles) if tau is None else shapes_within(tau, angles)
    estimates = np.array([np.mean(squares / shape) for shape, _ in shapes])
    logs = [
        math.log(odds) - k * q / 2 * math.log(v) - k * sum(np.log(shape)) / 2
        for (shape, odds), v in zip(shapes, estimates, strict=True)
    ]
    posterior = np.exp(np.array(logs) - max(logs))
    posterior /= sum(posterior)
    means, variances = stats.gamma.stats(k * q / 2, scale=2 / (k * q * estimates))
    mean = posterior @ means
    variance = posterior @ (variances + (means - mean) ** 2)
    weights = sum(part / (q * shape) for part, (shape, _) in zip(posterior * means / mean, shapes, strict=True))
    assert math.isclose(weights @ squares.mean(0), 1 / mean)
    return weights, 2 * mean**2 / variance


def total_variance(series, kernel):
    return np.trace(series @ kernel @ series.T)


def width(series, kernel, df):
    return stats.t.isf(0.025, df) * math.sqrt(total_variance(series, kernel))


def totalling(labels):
    """The matrix that centres a series, and then adds up the rows of each label."""
    members = np.array([[label == each for label in labels] for each in sorted(set(labels))])
    return members @ (np.eye(len(labels)) - 1 / len(labels))


def fitted(candidates, totals, edges, tau, maxlags):
    found = []
    for series in candidates:
        weights, df = spectrum(series @ totals.T, tau, maxlags)
        projection = cosines(len(totals), len(weights)) @ totals
        found.append((len(totals) * projection.T @ np.diag(weights) @ projection, df))
    (own, df), (borrowed, _) = found[0], found[-1]
    factor = total_variance(candidates[0], borrowed) / total_variance(candidates[0], own)
    edges.add("own spectrum" if factor <= 1 else "raised by the scores" if factor < 1.5 else "raised by half")
    return own * min(max(factor, 1), 1.5), df


def kernel(candidates, edges, tau=None, maxlags=0, panel=None):
    """K and its degrees of freedom, such that x'Kx is the variance of the sum of the first candidate x."""
    series = candidates[0]
    n = series.shape[1]
    own, df = fitted(candidates, np.eye(n), edges, tau, maxlags)
    if panel is None:
        return own, df

    units, dates = map(np.array, panel)
    by_unit, by_date = totalling(units), totalling(dates)
    free = len(by_unit) - 1
    clustered = by_unit.T @ by_unit * (free + 1) / free
    within = np.array([[one[i] - one[units == units[i]].mean() for i in range(n)] for one in series])
    differ = total_variance(series, clustered) > total_variance(within, own) * (1 + math.sqrt(2 / free))
    if differ and width(series, clustered, free) > width(series, own, df):
        own, df = clustered, free
        edges.add("units as clusters")
    else:
        edges.add("units as series")

    changes = [series[:, i] - series[:, i - 1] for i in range(1, n) if units[i] == units[i - 1]]
    if_independent = np.mean(np.square(changes)) * n / len(by_date)
    seen = np.mean(np.diff(series @ by_date.T) ** 2)
    share = max(1 - if_independent / seen * (1 + math.sqrt(3 / len(by_date))), 0)
    edges.add("shared dates" if share else "no shared dates")
    common, common_df = fitted(candidates, by_date, set(), None, maxlags)
    first, second = total_variance(series, own), share * total_variance(series, common)
    return own + share * common, (first + second) ** 2 / (first**2 / df + second**2 / common_df)

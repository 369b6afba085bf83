"""The rule behind tau="auto", as docs/theory.md states it."""

import math

import numpy as np
import pytest
from scipy import signal

from drmst import compare


def literal_tau(d):
    n, d = len(d), d - d.mean()
    cap, earlier = min(math.isqrt(n), n // 15), 0
    for last in range(cap + 1):
        following = [d[lag:] @ d[:-lag] / (d @ d) for lag in (last + 1, last + 2, last + 3)]
        if all(abs(r) <= 2 * math.sqrt((1 + 2 * earlier) / n) for r in following):
            return min(math.ceil(1.5 * last), cap)
        earlier += following[0] ** 2
    return cap


@pytest.mark.parametrize("n", [60, 400])
@pytest.mark.parametrize("ar", [0, -0.5, 0.5, 0.9])
def test_the_rule(n, ar):
    losses = 50 + signal.lfilter([1], [1, -ar], np.random.default_rng(0).normal(size=(30, n)))
    result = compare(losses, np.ones((30, n)), method="drmst", tau="auto")
    assert result.tau.tolist() == [literal_tau(d) for d in losses]

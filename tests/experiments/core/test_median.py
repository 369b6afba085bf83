import numpy as np
from pytest import approx

from experiments.core.rates import histogram_median


def test_the_median_and_its_error_follow_the_order_statistics():
    edges, draws = np.linspace(-6, 6, 1201), np.random.default_rng(0).standard_normal((400, 2500))
    counts = np.array([np.histogram(row, edges)[0] for row in draws])
    median, error = histogram_median(counts, edges, np.exp)
    assert median == approx(np.exp(np.median(draws, 1)), abs=0.012)  # a bin is 0.01 wide
    assert error.mean() == approx(np.sqrt(np.pi / 2 / 2500), rel=0.03)
    assert error.mean() == approx(median.std(), rel=4 / np.sqrt(2 * 400))

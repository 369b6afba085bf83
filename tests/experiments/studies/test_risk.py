"""The true risk gap of a cell, and what it says of H0."""

import math

import pytest
from pytest import approx
from running import cells

from drmst import Regression
from experiments.studies.error_rates.risk import Gap, estimate_gap


@pytest.mark.parametrize(
    ("gap", "truth"),
    [
        (Gap(0.9e-10), "H0"),
        (Gap(1.1e-10), "B"),
        (Gap(-1.1e-10), "A"),
        (Gap(0, 1e-3), "unclear"),
        (Gap(4.4e-3, 1e-3), "unclear"),
        (Gap(-4.6e-3, 1e-3), "A"),
        (Gap(math.nan, math.nan), "unclear"),
    ],
)
def test_a_gap_is_classified_at_the_stated_thresholds(gap, truth):
    assert gap.truth == truth


def test_an_estimated_gap_is_corrected_for_overfitting():
    (cell,) = cells("grid={n:5000,k_a:12,beta_a:0,beta_b:0}", "seed=1")
    gap = estimate_gap(cell.process, cell.pair, cell.stream)
    # Each of the 16 samples of 65,000 rows has a total of (chi2(1) - chi2(12)) / 2.
    assert gap.error == approx(math.sqrt(13 / 2) / 65_000 / 4, rel=0.5)
    assert gap.truth == "unclear"


@pytest.mark.parametrize("shift", [-2, 3])
def test_a_shift_raises_one_coefficient_as_stated(shift):
    (cell,) = cells("pair=least_squares", f"grid={{n:80,tau:3,beta_a:0.6,beta_b:0.6,shift:{shift}}}")
    raised = 0.6 + abs(shift) * math.sqrt((3 + 1) * (1 + 0.6**2) / 80)
    assert cell.process.risk_gap(cell.pair.models) == approx(math.copysign(raised**2 - 0.6**2, shift))


@pytest.mark.parametrize(("direction", "off_a", "off_b"), [("A", 0, 0.7), ("equal", 0.35, 0.35), ("B", 0.7, 0)])
def test_the_geometrys_mean_has_the_stated_length_and_angles(direction, off_a, off_b):
    (cell,) = cells("dgp=geometry", f"grid={{angle:0.7,length:5,p_e:20,direction:{direction}}}")
    a, b = (1 + (5 * math.sin(angle)) ** 2 / 23 for angle in (off_a, off_b))
    assert cell.process.risk_gap(cell.pair.models) == approx(math.log(a / b) / 2)


@pytest.mark.parametrize(
    ("dgp", "family", "expected"),
    [
        ("regression", "gaussian", [0, 0.4, 0.9, 0]),
        ("logistic", "logit", [0, 0.4, 0.9]),
        ("categories", "mnlogit", [0, 0.4, 0.45, 0, 0, 0.9]),
    ],
)
def test_the_full_model_recovers_the_stated_coefficients(dgp, family, expected):
    (cell,) = cells(f"dgp={dgp}", "grid={n:50000,beta_a:0.4,beta_b:0.9}")
    fit = Regression("y ~ x_a + x_b", family).fit(cell.data(0, 1))
    assert fit.params[0] == approx(expected, abs=0.05)

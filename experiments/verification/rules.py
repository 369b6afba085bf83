"""Pass rules. A tolerance is Monte Carlo error, at a level shared among all checks, plus a stated allowance."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from drmst.numerics.compiled import Array
from experiments.core.rates import wilson

FALSE_ALARM = 1e-3  # the most that chance alone may fail a whole run
CHECKS = 100  # no fewer than the rows that depend on chance
LEVEL = FALSE_ALARM / CHECKS
Z = float(-special.ndtri(LEVEL / 2))
# The theorems are limits, checked at a finite n. This much of a probability is allowed for that.
ALLOWANCE = 0.01


class Row(NamedTuple):
    claim: str
    predicted: str
    measured: str
    verdict: str

    @property
    def is_failure(self) -> bool:
        return self.verdict in ("FAILS", "NOT CAUGHT")


class Finding(NamedTuple):
    predicted: str
    measured: str
    passed: bool

    def claim(self, claim: str, verdict: str = "holds") -> Row:
        return Row(claim, self.predicted, self.measured, verdict if self.passed else "FAILS")

    def control(self, claim: str) -> Row:
        verdict = "NOT CAUGHT" if self.passed else "caught"
        return Row(f"Control: {claim}", f"not {self.predicted}", self.measured, verdict)


def with_interval(value: float, low: float, high: float, digits: int = 4) -> str:
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def at_most(share: xr.DataArray, cell: xr.Dataset, bound: float) -> Finding:
    """Failed replications should be in the rate, so that they cannot help it pass."""
    rate, replications = float(share), int(cell["replications"])
    as_many = special.bdtrc(round(rate * replications) - 1, replications, bound + ALLOWANCE)
    return Finding(f"at most {bound:g}", with_interval(rate, *wilson(rate, replications)), as_many > LEVEL)


def near(value: float, error: float, predicted: float, allowance: float) -> Finding:
    measured = with_interval(value, value - 1.96 * error, value + 1.96 * error, 3)
    return Finding(f"{predicted:.3g}", measured, abs(value - predicted) <= Z * error + allowance)


def small_distance(distance: float, replications: int, law: str, tests: int = 1) -> Finding:
    """A Kolmogorov distance, by the Dvoretzky-Kiefer-Wolfowitz bound."""

    def band(level: float) -> float:
        return float(np.sqrt(np.log(2 * tests / level) / (2 * replications)))

    measured = "distance " + with_interval(distance, max(distance - band(0.05), 0), distance + band(0.05))
    return Finding(law, measured, distance <= band(LEVEL) + ALLOWANCE)


def follows(cell: xr.Dataset, name: str, below: Array, law: str) -> Finding:
    """A histogram against the chance that `law` gives to each bin and those below it."""
    replications = int(cell["replications"])
    return small_distance(float(np.abs(cell[name].values.cumsum() / replications - below).max()), replications, law)

"""What a method is given and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from scipy import special

from drmst.inference.contrast import Contrast, LongRun, VarianceTest
from drmst.inference.penalties import Penalty
from drmst.numerics.compiled import Array


@dataclass(frozen=True)
class Options:
    penalty: Penalty = "none"
    alpha: float = 0.05
    pretest: bool = True


@dataclass(frozen=True, eq=False)
class DifferenceTest:
    """Criterion A minus criterion B, per row: negative favours A. `interval` is (low, high)."""

    difference: Any
    statistic: Any
    pvalue: Any
    interval: tuple[Any, Any]


@dataclass(frozen=True, eq=False)
class Outcome:
    """A method's findings. The sign of `statistic` says which model it favours."""

    difference: Array
    statistic: Array
    pvalue: Array
    long_run: LongRun | None = None  # as used, so that its repairs can be reported
    used_spectrum: bool = False
    variance_test: VarianceTest | None = None
    margin: Array | None = None  # the interval's half-width, if not the normal one
    status: Array | None = None  # if not the contrast's
    details: dict[str, Any] = field(default_factory=dict)


def normal_pvalue(z: Array) -> Array:
    return special.erfc(np.abs(z) / np.sqrt(2))


def normal_critical_value(alpha: float) -> float:
    return -float(special.ndtri(alpha / 2))


def usual_fewest_blocks(alpha: float) -> float:
    return normal_critical_value(0.05) ** 2


@dataclass(frozen=True)
class Expansion:
    """How a statistic differs from a plain z, for working out its power at another sample size."""

    likelihood_ratio: bool = False  # it is twice the summed difference, against a weighted chi-square law
    uncentred: bool = False  # its variance is about zero and not about the mean
    added_noise: float | str = 0  # this times the squared eigenvalues is added to its variance; or the detail that says


@dataclass(frozen=True)
class Method:
    run: Callable[[Contrast, Options], Outcome]
    title: str
    default_penalty: str | None = None
    needs_scores: bool = False
    always_selects: bool = False
    caveat: str = ""
    _: KW_ONLY
    name: str = ""
    beside: Method | None = None
    fewest_blocks: Callable[[float], float] = usual_fewest_blocks
    power: Expansion | None = Expansion()

"""What a method is given and what it returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from drmst.core.fit import Fit
from drmst.numerics.compiled import Array

if TYPE_CHECKING:
    from drmst.inference.contrast import Contrast, LongRun

Penalty = str | Callable[[Fit], Any]


@dataclass(frozen=True)
class Options:
    penalty: Penalty = "none"
    alpha: float = 0.05
    pretest: bool = True


@dataclass(frozen=True, eq=False)
class VarianceTest:
    """Stage one. Its null is that the two models have the same loss on every row."""

    variance: Any
    statistic: Any
    weights: Array
    pvalue: Any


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


@dataclass(frozen=True)
class Method:
    run: Callable[[Contrast, Options], Outcome]
    title: str
    default_penalty: str | None = None  # None: it takes no penalty
    needs_scores: bool = False
    always_selects: bool = False
    caveat: str = ""


def normal_pvalue(z: Array) -> Array:
    return special.erfc(np.abs(z) / np.sqrt(2))


def normal_critical_value(alpha: float) -> float:
    return -float(special.ndtri(alpha / 2))

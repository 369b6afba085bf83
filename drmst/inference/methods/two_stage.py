"""Golden's variance test followed by his direct difference test."""

import numpy as np

from drmst.inference.contrast import Contrast, LongRun
from drmst.inference.outcome import (
    Expansion,
    Method,
    Options,
    Outcome,
    normal_critical_value,
    normal_pvalue,
    usual_fewest_blocks,
)
from drmst.inference.penalties import penalty_gap


def golden(contrast: Contrast, options: Options) -> Outcome:
    return _two_stages(contrast, contrast.uncentred, options)


def vuong(contrast: Contrast, options: Options) -> Outcome:
    return _two_stages(contrast, contrast.centred, options)


def _two_stages(contrast: Contrast, long_run: LongRun, options: Options) -> Outcome:
    difference = contrast.gap + penalty_gap(options.penalty, long_run)
    z = difference * np.sqrt(contrast.nobs / long_run.variance)
    pretest = options.pretest and contrast.has_scores
    return Outcome(difference, z, normal_pvalue(z), long_run, pretest, long_run.variance_test if pretest else None)


def _fewest_blocks(alpha: float) -> float:
    """Even a difference that is the same on every row has an uncentred Z^2 of only 1 / linked_share."""
    return max(normal_critical_value(alpha) ** 2, usual_fewest_blocks(alpha))


GOLDEN = Method(
    golden,
    "Golden's two-stage test",
    "bias",
    name="drmst",
    fewest_blocks=_fewest_blocks,
    power=Expansion(uncentred=True),
)
VUONG = Method(vuong, "Vuong's two-stage test", "none", name="vuong")

"""Golden's variance test followed by his direct difference test."""

import numpy as np

from drmst.inference.contrast import Contrast, LongRun
from drmst.inference.outcome import Options, Outcome, normal_pvalue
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

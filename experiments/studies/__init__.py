"""Studies, by the `kind` in their config."""

from experiments.studies.base import Study
from experiments.studies.error_rates.study import ErrorRates
from experiments.studies.ratio_rule.study import Calibration, Selection

KINDS: dict[str, type[Study]] = {"error_rates": ErrorRates, "selection": Selection, "calibration": Calibration}

"""Models as users write them, before they meet data."""

from drmst.adapters.specifications.base import Specification, fit_together, is_table
from drmst.adapters.specifications.custom import Custom
from drmst.adapters.specifications.nonlinear import Nonlinear
from drmst.adapters.specifications.regression import Regression

__all__ = ["Custom", "Nonlinear", "Regression", "Specification", "fit_together", "is_table"]

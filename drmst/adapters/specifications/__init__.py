"""Models as users write them, before they meet data."""

from drmst.adapters.specifications.base import DEFAULT_FAMILY, Specification, fit_together, is_stated, is_table
from drmst.adapters.specifications.custom import Custom
from drmst.adapters.specifications.nonlinear import Nonlinear
from drmst.adapters.specifications.regression import Regression

__all__ = [
    "DEFAULT_FAMILY",
    "Custom",
    "Nonlinear",
    "Regression",
    "Specification",
    "fit_together",
    "is_stated",
    "is_table",
]

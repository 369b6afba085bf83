"""Models as users write them, before they meet data."""

from drmst.models.specifications.base import DEFAULT_FAMILY, Specification, fit_together, is_stated, is_table
from drmst.models.specifications.custom import Custom
from drmst.models.specifications.nonlinear import Nonlinear
from drmst.models.specifications.regression import Regression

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

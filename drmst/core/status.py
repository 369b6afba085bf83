"""Why a replication could not be computed, and what to do about it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class ComparisonError(ValueError):
    """Input that cannot be compared. The message names the cause and a remedy."""


class NotBatchable(ComparisonError):
    """Input that can be fitted to one data set at a time, but not to a batch."""


class Status(IntEnum):
    """Stored results use these names and codes: add new ones at the end."""

    OK = 0
    NOT_FINITE = 1
    INVALID_RESPONSE = 2
    SINGULAR = 3
    NOT_CONVERGED = 4
    DIVERGED = 5
    EXACT_FIT = 6
    UNDEFINED = 7
    ERROR = 8


EXPLANATIONS = {
    Status.NOT_FINITE: "its loss or derivatives are infinite or missing (NaN). "
    "Check the data, and any starting values and bounds",
    Status.INVALID_RESPONSE: "the response has values that its family cannot produce. Choose another family",
    Status.SINGULAR: "its Hessian is singular or not positive definite, so the estimate is not a strict "
    "minimum. Remove redundant parameters, look for perfect separation, or start nearer to a minimum",
    Status.NOT_CONVERGED: "the fit did not converge, so its scores do not average zero. "
    "Try other starting values, more iterations or a simpler model",
    Status.DIVERGED: "an estimate runs off to infinity, and the loss has no minimum or limit to use. The cause may be "
    "complete separation, or a start that is far off. Remove terms, add bounds or a regulariser, or start elsewhere",
    Status.EXACT_FIT: "it fits every row exactly, so its likelihood is unbounded. "
    "Check that the response varies and is not among the regressors",
    Status.UNDEFINED: "the test statistic is undefined for these losses. Check the penalty and the losses' scale",
    Status.ERROR: "the code that draws, fits or tests it raised an exception",
}


def flag(status: NDArray, condition: NDArray, cause: int | NDArray) -> NDArray:
    """Record `cause` where `condition` holds, unless an earlier cause is there."""
    return np.where((status == 0) & condition, np.asarray(cause, int), status)

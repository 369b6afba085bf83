"""Why a replication could not be computed, and what to do about it."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class ComparisonError(ValueError):
    """Input that cannot be compared. It is a `ValueError`.

    Attributes
    ----------
    args : (str,)
        The message, which names the cause and a remedy.

    Examples
    --------
    >>> import drmst
    >>> try:
    ...     drmst.compare([1.0, 2.0, 4.0], [2.0, 1.0])
    ... except drmst.ComparisonError as error:
    ...     print(str(error).split(".")[0])
    A has 3 rows and B has 2
    """


class NotBatchable(ComparisonError):
    """Input that can be fitted to one data set at a time, but not to a batch."""


class Status(IntEnum):
    """Why a replication of a batch has no verdict. For a single data set, each is an error instead.

    Attributes
    ----------
    OK
        It has one. This code is 0.
    NOT_FINITE
        A loss or a derivative is infinite or missing.
    INVALID_RESPONSE
        The response has values that its family cannot produce.
    SINGULAR
        A Hessian is not positive definite.
    NOT_CONVERGED
        The scores do not average zero.
    DIVERGED
        An estimate runs off to infinity, and the loss has no limit to use.
    EXACT_FIT
        A model fits every row exactly, so its likelihood is unbounded.
    UNDEFINED
        The statistic is undefined for these losses.
    ERROR
        In a simulation, the code that draws, fits or tests raised an exception.

    Examples
    --------
    >>> import numpy as np
    >>> import drmst
    >>> x, z, y = np.random.default_rng(0).normal(size=(3, 2, 50))
    >>> y[1, 0] = np.inf
    >>> batch = drmst.compare("y ~ x", "y ~ z", data={"y": y, "x": x, "z": z})
    >>> [drmst.Status(code).name for code in batch.status]
    ['OK', 'NOT_FINITE']
    """

    # Stored results use these names and codes: add new ones at the end.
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

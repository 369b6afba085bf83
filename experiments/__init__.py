"""A Monte Carlo framework for model selection tests. Run `python -m experiments --help`."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


class ExperimentError(ValueError):
    """A problem that the user can mend. The command line shows its message and no traceback."""


def batched(function: Function) -> Function:
    """Mark a plug-in that takes many replications at once, on a leading axis."""
    function.batched = True  # type: ignore[attr-defined]
    return function

"""Fitted results of other libraries."""

from collections.abc import Callable
from typing import Any

from drmst.core.fit import Fit
from drmst.core.indexes import is_pandas
from drmst.core.status import ComparisonError

_ADAPTERS: dict[type, Callable[[Any], Fit]] = {}


def register_adapter(result_type: type, adapter: Callable[[Any], Fit]) -> None:
    """Have `compare` call `adapter(result)` for a `Fit` whenever it is given a `result_type`."""
    _ADAPTERS[result_type] = adapter


def to_fit(value: Any) -> Fit:
    """A `Fit` from a fitted result or from plain losses."""
    for base in type(value).__mro__:
        if base in _ADAPTERS:
            if not isinstance(fit := _ADAPTERS[base](value), Fit):
                raise ComparisonError(f"The adapter for {base.__name__} must return a drmst.Fit.")
            return fit
    if isinstance(value, Fit):
        return value
    if any(base.__module__.startswith("statsmodels.") for base in type(value).__mro__):
        from drmst.adapters.statsmodels import from_statsmodels

        return from_statsmodels(value)
    if is_pandas(value, "DataFrame") or not (isinstance(value, list | tuple) or hasattr(value, "__array__")):
        raise ComparisonError(
            f"Cannot compare a {type(value).__name__}. Give a formula, a model, a fitted statsmodels result, a "
            "Fit or an array of losses, or teach drmst this type with drmst.register_adapter."
        )
    losses: Any = value
    return Fit(losses, kind="unstated", time_series=True)

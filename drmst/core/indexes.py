"""What a pandas index says about time and units."""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from drmst.core.status import ComparisonError
from drmst.numerics.compiled import Array

if TYPE_CHECKING:
    import pandas as pd

Labels: TypeAlias = "pd.Index | Array | None"  # of rows
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:.*)?)?")


def is_pandas(value: object, *kinds: str) -> bool:
    """Without importing pandas: if nobody has, the value is not one of its objects."""
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, tuple(getattr(pandas, kind) for kind in kinds))


def as_times(values: pd.Index) -> pd.Index | None:
    """Dates, periods or durations in pandas' own index for them, however they are stored. None for other values."""
    if values.dtype.kind in "biuf" or not len(values):
        return None
    import pandas as pd

    if isinstance(values, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return values
    if isinstance(values, pd.CategoricalIndex):
        times = as_times(values.categories)
        return None if times is None else times.take(values.codes, fill_value=pd.NaT)
    if isinstance(values, pd.IntervalIndex):
        return as_times(values.left)
    if isinstance(first := values[int(values.isna().argmin())], str):
        if not _ISO_DATE.fullmatch(first):
            return None
        dates = pd.to_datetime(values, format="ISO8601", errors="coerce", utc=True)
        return dates if (dates.isna() == values.isna()).all() else None
    objects = values.to_numpy(object, na_value=None)
    match pd.api.types.infer_dtype(objects):
        case "date" | "datetime" | "datetime64":
            if zone := getattr(first, "tzinfo", None):
                return pd.to_datetime(objects, utc=True).tz_convert(zone)
            return pd.DatetimeIndex(objects.astype("datetime64[us]"))  # nanoseconds reach back only to 1677
        case "timedelta" | "timedelta64":
            return pd.to_timedelta(objects)
        case "period":
            return pd.PeriodIndex(objects)
    return None


def _time_level(index: Labels) -> tuple[int, pd.Index] | None:
    """The one level that holds times, and its distinct values if there are other levels."""
    if not is_pandas(index, "Index"):
        return None
    levels = getattr(index, "levels", [index])
    found = [(place, times) for place, level in enumerate(levels) if (times := as_times(level)) is not None]
    return found[0] if len(found) == 1 else None


def is_time_index(index: Labels) -> bool:
    """Dates, alone or as one level of a panel's index."""
    return _time_level(index) is not None


def times_and_units(index: Labels) -> tuple[pd.Index | None, Array | None]:
    """Each row's time, and in a panel that is indexed by unit and date, a code for its unit."""
    if index is None or isinstance(index, np.ndarray) or (found := _time_level(index)) is None:
        return None, None
    place, times = found
    if is_pandas(index, "MultiIndex"):
        times = times.take(index.codes[place], fill_value=np.nan)
    if times.hasnans:
        raise ComparisonError("The time index has missing dates. Fill them in or remove those rows.")
    return times, index.droplevel(place).factorize(sort=True)[0] if index.nlevels > 1 else None


def time_order(index: Labels) -> Array | None:
    """Positions in order of unit and then of time, if the index has dates and is not in that order."""
    return order_of(*times_and_units(index))


def order_of(times: pd.Index | None, units: Array | None) -> Array | None:
    if times is None or (units is None and times.is_monotonic_increasing):
        return None
    order = np.lexsort([times.asi8] if units is None else [times.asi8, units])
    return None if (np.diff(order) == 1).all() else order

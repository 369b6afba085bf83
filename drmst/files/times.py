"""The column of --time into values that sort in time order."""

import re
import warnings
from functools import partial

import numpy as np
import pandas as pd

from drmst.core.messages import name_rows
from drmst.core.status import ComparisonError
from drmst.files import cells
from drmst.formulas.table import TIME_COLUMN
from drmst.numerics.compiled import Array

# The fields of a date that is written as one number: their digits and ranges. A period is a quarter, month or week.
_FIELDS = {
    "Y": (4, 1800, 2100),
    "y": (2, 0, 99),
    "m": (2, 1, 12),
    "d": (2, 1, 31),
    "p": (2, 1, 53),
    "j": (3, 1, 366),  # day of the year
    "t": (2, 0, 59),  # hours, minutes or seconds
}
_PERIODS_IN_YEAR = (1, 2, 4, 12, 52, 53)
_YEAR_FIRST = ("Ymd", "Ym", "Ydm")
_YEAR_LAST = ("pY", *(date + "t" * parts for date in ("dmY", "mdY") for parts in range(4)))
_LESS_DISTINCTIVE = ("ymd", "dmy", "mdy", "yp", "py", "y", "jY", "Yj")
_UNPADDED_PERIOD = r"(\d+[.,]|19\d\d|20\d\d)([1-9]\d?)$"  # 2024.9 and 2024.10, or 20249 and 202410


def in_time_order(table: pd.DataFrame, when: pd.Series, clusters: pd.Series | None) -> pd.DataFrame:
    if (repeats := table.index[pd.DataFrame({"time": when, "unit": clusters}).duplicated(keep=False)]).size:
        raise ComparisonError(
            f"Times in {when.name!r} repeat in {name_rows(repeats)}. Keep one row for each, or for a panel add "
            "--cluster with the unit."
        )
    return table.assign(**{TIME_COLUMN: when}).loc[when.sort_values(kind="stable").index]


def times(name: str, column: pd.Series, decimal: str | None) -> pd.Series:
    """Values that sort in time order: numbers, dates, or periods such as 1999Q3."""
    if (gaps := column.index[column.isna()]).size:
        raise ComparisonError(
            f"The time column {name!r} is empty in {name_rows(gaps)}. Fill it in or remove those rows."
        )
    if column.dtype.kind in "mM":
        return column
    text = column.astype(str)
    if text.str.fullmatch(r"[1-4][./-](1[5-9]|20)\d\d").all():  # 1.2000 to 4.2000 are quarters
        text = text.str[2:] + "Q" + text.str[0]
    elif text.str.fullmatch(r"(0?[1-9]|1[0-2])[./-](1[5-9]|20)\d\d").all():  # 01.2000 is a month
        text = text.str.replace(r"(\d+)\D(\d+)", r"\2-\1", regex=True)
    elif marks := cells.decimal_marks(text):
        values = column if column.dtype.kind in "iuf" else cells.numbers(name, text, marks, decimal or ".")
        if values.max() > 2**53 and text.str.fullmatch(r"1?\d{1,18}").all():
            return text.astype("int64")
        return _numbers_as_times(name, text, values)
    text = text.str.replace(r"^[qQ]([1-4])[- /]?(\d{4})$", r"\2Q\1", regex=True)
    text = text.str.replace(r"^(\d{4})[- :]?[qQ]([1-4])$", r"\1Q\2", regex=True)
    return _text_as_dates(name, text.str.replace(r"^(\d{4})[mM](\d\d?)$", r"\1-\2", regex=True))


def _text_as_dates(name: str, text: pd.Series) -> pd.Series:
    read = partial(pd.to_datetime, text, errors="coerce", utc=True)
    short = re.match(r"\d\d?[-/. ]\d\d?[-/. ]\d", text.iloc[0])
    with warnings.catch_warnings(action="ignore"):
        readings = [read(), read(dayfirst=True)] if short else [read()]
        if not short and readings[0].hasnans:
            readings = [read(format="mixed")]
    whole = [reading for reading in readings if reading.notna().all()]
    if not whole:
        bad = min((text[reading.isna()] for reading in readings), key=len)
        raise ComparisonError(
            f"The time column {name!r} has {bad.iloc[0]!r} in {name_rows(bad.index[:1])}, which is not a date "
            "like the others. Write dates as 2024-01-31."
        )
    if not whole[0].rank().equals(whole[-1].rank()):
        raise ComparisonError(
            f"Dates such as {text.iloc[0]!r} in {name!r} could be day first or month first, and the order "
            "differs. Write them as 2024-01-31."
        )
    years = whole[0].dt.year
    doubtful = years.min() < pd.Timestamp.now().year - 45 or years.max() - years.min() > 50
    if doubtful and not text.str.contains(r"\d{4}").all():
        raise ComparisonError(
            f"Dates such as {text.iloc[0]!r} in {name!r} leave the year or its century open. Write them as 2024-01-31."
        )
    # 01/02/2024 and 01/03/2024 are in order either way, but lag() needs to know whether they are a month apart.
    return min(whole, key=lambda dates: _unevenness(dates.astype("int64").to_numpy(float)))


def _numbers_as_times(name: str, text: pd.Series, values: pd.Series) -> pd.Series:
    """Dates such as 240131 become a count of days or periods. Those that sort wrongly (310124) are refused."""
    numerals = text.drop_duplicates()
    numbers = values[numerals.index].to_numpy(float)
    if len(numerals) < 3 or not 0 <= numbers.min() <= numbers.max() < 1e14:
        return values
    order = np.argsort(numbers)
    if (dates := _as_dates(numerals.iloc[order], numbers[order])) is None:
        return values
    if (wrong := np.flatnonzero(np.diff(dates) < 0)).size:
        first, second = numerals.iloc[order[wrong[0] : wrong[0] + 2]]
        raise ComparisonError(
            f"The time column {name!r} seems to hold dates written as numbers, and as numbers {first} would come "
            f"before {second}. Write dates as 2024-01-31, or number the times 1, 2, 3."
        )
    return text.map(pd.Series(dates, numerals.iloc[order])) if np.diff(dates).all() else values


def _as_dates(numerals: pd.Series, numbers: Array) -> Array | None:
    """The likeliest reading of sorted numbers as dates, or None if they are likelier to be plain numbers."""
    readings: dict[str, Array] = {}
    for decimals in (0, 2, 4):
        if np.abs((digits := np.round(numbers * 10**decimals)) - numbers * 10**decimals).max() < 1e-4:
            for layout in (*_YEAR_FIRST, *_YEAR_LAST, *_LESS_DISTINCTIVE):
                fits = not decimals or (len(layout) == 2 and _FIELDS[layout[1]][0] == decimals)
                if fits and (dates := _read_layout(digits, layout)) is not None:
                    readings[layout] = dates
            break
    if numerals.str.fullmatch(_UNPADDED_PERIOD).all():
        year, period = numerals.str.extract(_UNPADDED_PERIOD).replace("[.,]", "", regex=True).to_numpy(float).T
        readings["year.period"] = year * period.max() + period
    for layout in (*_YEAR_FIRST, *_YEAR_LAST):  # a year in full in every row is no accident
        if layout in readings:
            return readings[layout]
    # Small numbers fit a layout of two short fields by chance, so those count only if their steps are regular.
    likely = [dates for layout, dates in readings.items() if len(layout) > 2 or _unevenness(dates) < 0.5]
    # Of two readings that are equally even, the one that casts doubt on the order wins.
    best = min(likely, key=lambda dates: (_unevenness(dates), np.diff(dates).min()), default=None)
    return best if best is not None and _unevenness(best) < 0.7 * _unevenness(numbers) - 1e-6 else None


def _read_layout(digits: Array, layout: str) -> Array | None:
    """A count of days or periods, if every number fits the layout."""
    fields = {}
    for letter in reversed(layout):
        width, low, high = _FIELDS[letter]
        digits, fields[letter] = np.divmod(digits, 10**width)
        if fields[letter].min() < low or fields[letter].max() > high:
            return None
    if digits.any():
        return None
    if "Y" in fields:
        year = fields["Y"]
    else:  # the century turns so that the years lie closest together
        years = np.unique(fields["y"])
        first = years[np.diff(years, prepend=years[-1] - 100).argmax()]
        year = 2000 + first + (fields["y"] - first) % 100
    if days := fields.keys() & {"d", "j"}:
        months = (year - 1970) * 12 + fields.get("m", 1) - 1
        return months.astype(int).astype("datetime64[M]").astype("datetime64[D]").astype(float) + fields[days.pop()]
    period = fields.get("p", fields.get("m", np.ones(1)))
    return year * min(count for count in _PERIODS_IN_YEAR if count >= period.max()) + period


def _unevenness(times: Array) -> float:
    steps = np.log(np.diff(np.unique(times)))
    return float(np.abs(steps - np.median(steps)).mean()) if len(steps) else np.inf

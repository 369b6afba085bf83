"""Columns of text into numbers, labels or times. Where a spelling is ambiguous, nothing is guessed."""

import re
import warnings

import pandas as pd

from drmst.messages import name_rows
from drmst.status import ComparisonError

MISSING = {"", "na", "n/a", "nan", "null", ".", "-", "#n/a", "<na>"}
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_SPACE = "[ '\u00a0\u202f\u2019]"
# By decimal mark: a number, perhaps with its thousands grouped.
NUMBER = {
    ".": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:,|{_SPACE})\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}|[-+]?[iI]nf",
    ",": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:\.|{_SPACE})\d{{3}})+)(?:,\d*)?|,\d+){_EXPONENT}|[-+]?[iI]nf",
}


def tidy(column: pd.Series) -> pd.Series:
    """Stripped text, with NaN for the usual marks of a missing value."""
    text = column.astype("str").str.strip().str.replace("\u2212", "-")
    return text.mask(text.str.lower().isin(MISSING))


def decimal_marks(text: pd.Series) -> set[str]:
    """The marks under which every cell is a number."""
    distinct = text.dropna()
    return {
        mark
        for mark, pattern in NUMBER.items()
        if distinct[:100].str.fullmatch(pattern).all() and distinct.str.fullmatch(pattern).all()
    }


def convert(name: str, text: pd.Series, marks: set[str], preferred: str | None) -> pd.Series:
    """`preferred` is the decimal mark to use if the column itself allows both."""
    if not marks:
        return _labels(text)
    if len(marks) == 2 and preferred is None and (doubtful := text[text.str.contains(r"[.,]", na=False)]).size:
        raise ComparisonError(
            f"Column {name!r} has {doubtful.iloc[0]!r} in {name_rows(doubtful.index[:1])}, whose mark could "
            "be decimal or "
            "separate thousands. Say which with --decimal . or --decimal ,"
        )
    mark = preferred if preferred in marks else max(marks)
    return (
        text.str.replace(f"{_SPACE}|[{',' if mark == '.' else '.'}]", "", regex=True)
        .str.replace(",", ".")
        .astype(float)
    )


def _labels(text: pd.Series) -> pd.Series:
    """Labels that differ only in letter case are one, spelt as they first appear."""
    folded = text.str.lower()
    if set(folded.dropna().unique()) <= {"true", "false"}:
        return folded.map({"true": 1.0, "false": 0.0}).astype(float)
    return folded.map(text.groupby(folded).first())


def times(name: str, column: pd.Series) -> pd.Series:
    """Values that sort in time order: numbers, dates, or periods such as 1999Q3."""
    if (gaps := column.index[column.isna()]).size:
        raise ComparisonError(
            f"The time column {name!r} is empty in {name_rows(gaps)}. Fill it in or remove those rows."
        )
    if column.dtype.kind in "iufmM":
        return column
    text = column.astype(str)
    if text.str.fullmatch(r"(0?[1-9]|1[0-2])[./-](1[5-9]|20)\d\d").all():  # 01.2000 is a month
        text = text.str.replace(r"(\d+)\D(\d+)", r"\2-\1", regex=True)
    elif marks := decimal_marks(text):
        return convert(name, text, marks, ".")
    text = text.str.replace(r"^[qQ]([1-4])[- /]?(\d{4})$", r"\2Q\1", regex=True)
    text = text.str.replace(r"^(\d{4})[- :]?[qQ]([1-4])$", r"\1Q\2", regex=True).str.replace(
        r"^(\d{4})[mM](\d\d?)$", r"\1-\2", regex=True
    )
    short = re.match(r"\d\d?[-/. ]\d\d?[-/. ]\d", text.iloc[0])
    with warnings.catch_warnings(action="ignore"):
        readings = [
            pd.to_datetime(text, errors="coerce", dayfirst=first, utc=True)
            for first in ((False, True) if short else (False,))
        ]
        if not short and readings[0].isna().any():
            readings = [pd.to_datetime(text, errors="coerce", format="mixed", utc=True)]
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
    if not text.str.contains(r"\d{4}").all() and whole[0].dt.year.min() < pd.Timestamp.now().year - 45:
        raise ComparisonError(f"The two-digit years in {name!r} could belong to either century. Write them in full.")
    return whole[0]

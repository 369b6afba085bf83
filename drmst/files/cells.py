"""Columns of text into numbers. Where a spelling is ambiguous, nothing is guessed."""

import re
import unicodedata

import pandas as pd

from drmst.core.messages import name_rows
from drmst.core.status import ComparisonError

MISSING = {"", "na", "n/a", "nan", "null", ".", "-", "#n/a", "<na>"}
_EXPONENT = r"(?:[eE][-+]?\d+)?"
_SPACE = "[ '\u2019]"
# By decimal mark: a number, perhaps with its thousands grouped.
NUMBER = {
    ".": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:,|{_SPACE})\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}|[-+]?[iI]nf",
    ",": rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:(?:\.|{_SPACE})\d{{3}})+)(?:,\d*)?|,\d+){_EXPONENT}|[-+]?[iI]nf",
}
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff]")


def as_seen(text: str) -> str:
    """One spelling for text that looks the same: composed accents, single plain spaces, nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).replace("\u2212", "-").split())


def tidy(column: pd.Series) -> pd.Series:
    """Text as it is seen, with NaN for the usual marks of a missing value."""
    text = column.astype("str").mask(column.isna(), "").str.strip()
    if (unusual := text.str.contains("[^ -~]|  ")).any():
        text = text.mask(unusual, text[unusual].map({cell: as_seen(cell) for cell in text[unusual].unique()}))
    missing = MISSING - {"-"} if (text == "+").any() else MISSING  # a test's result is + or -
    return text.mask(text.str.lower().isin(missing))


def decimal_marks(text: pd.Series) -> set[str]:
    """The marks under which every cell is a number."""
    distinct = text.dropna()
    return {
        mark
        for mark, pattern in NUMBER.items()
        if distinct[:100].str.fullmatch(pattern).all() and distinct.str.fullmatch(pattern).all()
    }


def numbers(name: str, text: pd.Series, marks: set[str], preferred: str | None) -> pd.Series:
    """`preferred` is the decimal mark to use if the column itself allows both."""
    if len(marks) == 2 and preferred is None and (doubtful := text[text.str.contains(r"[.,]", na=False)]).size:
        raise ComparisonError(
            f"Column {name!r} has {doubtful.iloc[0]!r} in {name_rows(doubtful.index[:1])}, whose mark could "
            "be decimal or separate thousands. Say which with --decimal . or --decimal ,"
        )
    mark = preferred if preferred in marks else max(marks)
    return (
        text.str.replace(f"{_SPACE}|[{',' if mark == '.' else '.'}]", "", regex=True)
        .str.replace(",", ".")
        .astype(float)
    )

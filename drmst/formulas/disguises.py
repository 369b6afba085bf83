"""Text that stands for numbers or dates, and so must not become a dummy for each of its values."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING

from drmst.core.messages import name_rows
from drmst.core.status import ComparisonError

if TYPE_CHECKING:
    import pandas as pd

MAX_EXAMINED = 1000  # of the commonest values
_CURRENCY = "$\u20ac\u00a3\u00a5\u20b9"
_NUMERIC = re.compile(f"[-+\u2212(]?[{_CURRENCY}]?[\\d.,' \u00a0]*\\d[.,]?(?:[eE][-+]?\\d+)?\\s*[-%){_CURRENCY}]?")
_PLAIN = r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*"

_AMOUNT = r"[-+\u2212]?(?:\d+(?:[.,'\s]\d+)*|[.,]\d+)"
# A lone letter, an ordinal's ending or a word that joins a range is more often part of a label.
_NO_UNIT = r"(?!(?:st|nd|rd|th|to|and|or)\b|(?<=\d)(?-i:[a-bA-BD-EG-Je-fi-jN-Un-ru-vX-Z])\b)"
_UNIT = rf"\s*{_NO_UNIT}(?:[^\W\d_]|[%\u00b0\u2030'\"/{_CURRENCY}])(?:[^\W\d_]|[/^.\u00b0\u00b7]|\s(?=[^\W\d_]))*+"
_MONEY = rf"(?:[a-z]{{0,2}}[{_CURRENCY}]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|sek|nok|dkk|rs\.?|kr\.?)\s*"
_QUANTITY = re.compile(rf"[<>~]?\s*(?:{_MONEY}{_AMOUNT}(?:{_UNIT})?|(?:{_AMOUNT}{_UNIT}\s*){{1,3}}\d{{0,2}})", re.I)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_YEAR, _DAY, _CLOCK = r"(?:1[5-9]|2[01])\d\d", r"[0-3]?\d", r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?\s?(?:[ap]m)?"
_DAYS = (
    rf"{_YEAR}[-/.](?:\d\d?|{_MONTH})[-/.]{_DAY}",
    rf"{_DAY}[-/.]{_DAY}[-/.](?:{_YEAR}|\d\d)",
    rf"{_DAY}(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}(?:[-/, ]*(?:{_YEAR}|\d\d))?",
    rf"{_MONTH}[-/ ]?{_DAY}(?:st|nd|rd|th)?(?:,? {_YEAR})?",
)
_PERIODS = (
    rf"{_YEAR}(?:[-/m](?:0?[1-9]|1[0-2])|[-: ]?(?:q[1-4]|w\d\d|{_MONTH}))",
    rf"(?:(?:0?[1-9]|1[0-2])[-/]|(?:q[1-4]|{_MONTH})[-/, ]*){_YEAR}",
    rf"{_MONTH}[-/ ']+\d\d",
)
_DATE = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:{'|'.join(_DAYS)})(?:[ t,]+{_CLOCK}.*)?|{'|'.join(_PERIODS)}|{_CLOCK}", re.I
)


def refuse_disguised(name: str, column: pd.Series) -> None:
    """Raise if the text in a column is mostly numbers, quantities with a unit, or dates."""
    counts: Counter[str] = Counter()
    for value, rows in column.value_counts().iloc[:MAX_EXAMINED].items():
        counts[str(value).strip()[:100]] += rows

    def mostly(pattern: re.Pattern[str], share: float) -> list[str]:
        found = list(filter(pattern.fullmatch, counts))
        common = len(found) >= share * len(counts) or sum(counts[text] for text in found) >= share * counts.total()
        return found if common else []

    remedy = f"or write C({name if name.isidentifier() else f'`{name}`'}) if its values are categories."
    # Two values are the same model as numbers or as categories.
    if len(dates := mostly(_DATE, 0.7)) > 2:
        raise ComparisonError(
            f"Column {name!r} holds dates or times as text, such as {dates[0]!r}. For a trend, convert it to dates "
            f"or to numbers, {remedy}"
        )
    if mostly(_NUMERIC, 0.5):
        text = column.dropna().astype(str)
        stray = text[~text.str.fullmatch(_PLAIN)]
        where = (
            f"{stray.iloc[0]!r} in {name_rows(stray.index)} is not a plain number"
            if len(stray)
            else "it is stored as text"
        )
        raise ComparisonError(
            f"Column {name!r} looks numeric, but {where}. Correct it (a decimal comma, a unit, a code for "
            f"missing), {remedy}"
        )
    quantities = mostly(_QUANTITY, 0.5)
    units = Counter(re.sub(r"[-+\u2212\d.,\s]|s$", "", text.lower()) for text in quantities)
    if max(units.values(), default=0) > 2:
        raise ComparisonError(
            f"Column {name!r} holds numbers with a unit, such as {quantities[0]!r}. Remove the unit, {remedy}"
        )

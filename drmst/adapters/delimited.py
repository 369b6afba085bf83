"""Delimited text, as people and spreadsheets save it, into cells of text."""

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from drmst.status import ComparisonError

SEPARATORS = (",", "\t", ";", "|")
SAMPLE_LINES = 200


def read_cells(path: Path, encoding: str, separator: str | None) -> tuple[pd.DataFrame, str]:
    """The first cells of the file, by line from 1, and the separator."""
    with path.open(encoding=encoding, newline="") as file:
        head = "".join(itertools.islice(file, SAMPLE_LINES))
    if not head.strip():
        raise ComparisonError(f"{path} is empty.")
    if "\0" in head:
        raise UnicodeError
    if separator is None:
        declared = re.match(r'"?sep=(.)', head)  # Excel's own hint
        separator = declared[1] if declared else max(SEPARATORS, key=lambda choice: _regularity(head, choice))
        if _regularity(head, separator)[0] == 0:
            raise ComparisonError(
                f"{path} does not split into columns at a comma, tab, semicolon or bar. Name its separator "
                "with --separator."
            )
    rows = _split(head, separator)
    return pd.DataFrame(rows, range(1, len(rows) + 1), dtype=object), separator


def read_body(
    path: Path, encoding: str, separator: str, header_line: int, width: int, as_text: list[int]
) -> pd.DataFrame:
    """Everything below the header, by line, with one column more than `width` to catch rows that are too long.

    Columns of plain numbers arrive as numbers, unless a dot could be a thousands separator.
    """
    try:
        body = pd.read_csv(
            path,
            sep=separator,
            encoding=encoding,
            header=None,
            names=range(width + 1),
            index_col=False,
            skiprows=header_line,
            skip_blank_lines=False,
            skipinitialspace=separator != "\t",
            keep_default_na=False,
            na_values=[""],
            dtype=dict.fromkeys(as_text, str) if separator == "," else str,
            low_memory=False,
            float_precision="round_trip",
        )
    except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
        raise ComparisonError(
            f"{path} has a row that does not fit its header ({str(error).strip()}). Check its quotes and separators."
        ) from None
    return body.set_axis(range(header_line + 1, header_line + 1 + len(body)))


def _split(text: str, separator: str) -> list[list[str]]:
    try:
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t"))
    except csv.Error as error:
        raise ComparisonError(f"The file cannot be read as a table ({error}). Check its quotes.") from None


def _regularity(text: str, separator: str) -> tuple[int, bool]:
    """How many lines split into the commonest number of cells. In a tie, a comma is a decimal comma."""
    widths = Counter(len(row) for row in _split(text, separator) if len(row) > 1)
    return max(widths.values(), default=0), separator != ","

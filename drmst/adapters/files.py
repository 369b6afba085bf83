"""Data files into a table of the columns that are needed."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from drmst.adapters import cells, delimited
from drmst.messages import name_rows, some, suggest
from drmst.status import ComparisonError

MAX_BYTES = 8 * 2**30
TYPED = {
    ".parquet": pd.read_parquet,
    ".pq": pd.read_parquet,
    ".dta": partial(pd.read_stata, convert_categoricals=False),
}
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass(frozen=True)
class ReadOptions:
    encoding: str = "utf-8-sig"
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    identifiers: tuple[str, ...] = ()  # columns whose text is kept, since 1.1 and 1.10 may differ


def read_table(path: Path, needed: Sequence[str], options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """The `needed` columns, with rows labelled by their line in the file, and an account of what was read."""
    if not path.is_file():
        raise ComparisonError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise ComparisonError(f"{path} is over the limit of {MAX_BYTES >> 30} GB. Save only the columns that you need.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("error", pd.errors.ParserWarning)
            body, header, dot_is_decimal, notes = _read(path, needed, options)
    except ComparisonError:
        raise
    except UnicodeError:
        raise ComparisonError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or pass --encoding, such as cp1252 or utf-16."
        ) from None
    except ImportError as error:
        raise ComparisonError(f"{error} The project's extra .[files] has the readers for Excel and Parquet.") from None
    except Exception as error:  # each format's library has its own classes
        raise ComparisonError(
            f"Cannot read {path} as a {path.suffix or 'text'} file ({error}). Check its format and ending."
        ) from None
    table = pd.DataFrame({name: body.iloc[:, _place(name, header)] for name in needed})
    empty = body.isna().all(axis=1)
    table = _typed(table[~empty], options, dot_is_decimal)
    if table.empty:
        raise ComparisonError(f"{path} has a header but no rows.")
    notes += [f"Skipped {empty.sum():,} empty rows."] * bool(empty.any())
    read = f"Read {len(table):,} rows and {sum(map(bool, header))} columns from {path.name}; using {some(needed, 30)}."
    return table, [read, *notes]


def _read(path: Path, needed: Sequence[str], options: ReadOptions) -> tuple[pd.DataFrame, list[str], bool, list[str]]:
    suffix = path.suffix.lower()
    if suffix in TYPED:
        body = TYPED[suffix](path)
        if suffix == ".dta":
            body = _with_value_labels(path, body, needed)
        body = body.reset_index(drop=not any(body.index.names))
        return body.set_axis(range(1, len(body) + 1)), list(map(str, body.columns)), True, []
    if suffix in WORKBOOKS:
        with pd.ExcelFile(path) as book:
            name = options.sheet or max(book.sheet_names, key=lambda name: _named(book, name, needed))
            if name not in book.sheet_names:
                raise ComparisonError(f"{path} has no sheet {name!r}. {suggest(name, book.sheet_names)}")
            sheet = book.parse(name, header=None, keep_default_na=False, na_values=[""])
        sheet.index += 1
        line, header, notes = _header(sheet[: delimited.SAMPLE_LINES], needed)
        notes += [f"Used sheet {name!r}; --sheet chooses another."] * (len(book.sheet_names) > 1)
        return sheet.loc[line + 1 :].infer_objects(), header, False, notes
    head, separator = delimited.read_cells(path, options.encoding, options.separator)
    line, header, notes = _header(head, needed)
    body = delimited.read_body(
        path, options.encoding, separator, line, len(header), [_place(name, header) for name in options.identifiers]
    )
    last = max(place for place, name in enumerate(header) if name)
    beyond = body.iloc[:, last + 1 :].dropna(how="all")
    if (long := beyond.index[beyond.apply(cells.tidy).notna().any(axis=1)]).size:
        raise ComparisonError(
            f"There are more cells than column names in {name_rows(long)}. Look for an unquoted {separator!r}, "
            "or a column, such as R's row names, that has no name."
        )
    return body, header, separator == ",", notes


def _with_value_labels(path: Path, body: pd.DataFrame, needed: Sequence[str]) -> pd.DataFrame:
    """A Stata variable stands for categories if every one of its values has a label, and for numbers otherwise."""
    for name in {body.columns[_place(name, list(body.columns))] for name in needed}:
        if body[name].dtype.kind in "iuf" and body[name].nunique() <= 1000:
            with suppress(ValueError):  # labels that repeat
                column = pd.read_stata(path, columns=[name])[name]
                if column.dtype == "category" and column.cat.categories.inferred_type == "string":
                    body[name] = column
    return body


def _named(book: pd.ExcelFile, sheet: str, needed: Sequence[str]) -> int:
    """How many of the needed columns a sheet names."""
    head = book.parse(sheet, header=None, nrows=delimited.SAMPLE_LINES, keep_default_na=False)
    return len(set(map(_folded, needed)) & {_folded(str(cell).strip()) for cell in head.values.flat})


def _header(head: pd.DataFrame, needed: Sequence[str]) -> tuple[int, list[str], list[str]]:
    """The header is the first line that names the most needed columns."""
    lines = {
        int(line): ["" if pd.isna(cell) else str(cell).strip() for cell in row]
        for line, row in zip(head.index, head.values, strict=True)
    }
    wanted = set(map(_folded, needed))
    line = max(
        lines, key=lambda line: (len(wanted & set(map(_folded, lines[line]))), sum(map(bool, lines[line]))), default=0
    )
    if not line or not any(lines[line]):
        raise ComparisonError("The file is empty.")
    return line, lines[line], [f"The header is on line {line}; the lines above it were skipped."] * (line > 1)


def _folded(name: str) -> str:
    return name.casefold().replace(" ", "_").replace("\u00a0", "_")


def _place(name: str, header: list[str]) -> int:
    places = [j for j, cell in enumerate(header) if cell == name] or [
        j for j, cell in enumerate(header) if _folded(cell) == _folded(name)
    ]
    if len(places) != 1:
        problem = (
            f"{len(places)} columns named {name!r}. Rename them."
            if places
            else f"no column {name!r}. {suggest(name, filter(None, header))}"
        )
        raise ComparisonError(f"The file has {problem}")
    return places[0]


def _typed(table: pd.DataFrame, options: ReadOptions, dot_is_decimal: bool) -> pd.DataFrame:
    texts = {
        name: cells.tidy(column)
        for name, column in table.items()
        if column.dtype.kind == "O" and column.dtype != "category"
    }
    marks = {name: set() if name in options.identifiers else cells.decimal_marks(text) for name, text in texts.items()}
    # A column that reads both ways, such as 1.234, follows the columns that read only one way.
    shown = {mark for found in marks.values() if len(found) == 1 for mark in found}
    converted = {}
    for name, text in texts.items():
        plain_dots = dot_is_decimal and not text.str.contains(",", na=False).any()
        preferred = options.decimal or (max(shown) if len(shown) == 1 else "." if plain_dots else None)
        converted[name] = cells.convert(str(name), text, marks[name], preferred)
    return table.assign(**converted)

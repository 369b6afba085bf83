"""Rows that sum or average other rows. The arithmetic decides, since a shop may be called Total."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from drmst.core.messages import name_rows
from drmst.core.status import ComparisonError
from drmst.numerics.compiled import Array

# A row is refused if data would agree so well with a sum or mean less often than this.
CHANCE, CHANCE_IF_LABELLED = 1e-7, 1e-3
END_ROWS, EXTREME_ROWS = 1000, 50  # in a long file, only its ends and each column's extremes are tried
_SUMMARY = re.compile(
    r"\b((sub|grand)?tota+l\w?|totaux|sum|summe|somme|suma|(ins)?gesamt|all|overall|mean|average|avg|mittelwert"
    r"|moyenne|median?|min(imum)?|max(imum)?|count|sd|std|stdev)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Block:
    """For each suspect and column, the rows that the suspect may summarise."""

    count: Array
    total: Array
    squares: Array


def refuse_summary_rows(numbers: pd.DataFrame, body: pd.DataFrame, used: pd.Series) -> None:
    """`numbers` are the numeric columns in use, `body` is every column, and `used` marks the rows that would count."""
    if len(numbers) < 4 or numbers.empty:
        return
    values = np.asfortranarray(numbers.to_numpy(float, na_value=np.nan))
    values = np.where(np.isinf(values), np.nan, values)
    rows = _suspects(values)
    marks = list(_marked_rows(body, rows))
    labelled = np.logical_or.reduce([np.zeros(len(values), bool), *(marked for marked, named in marks if named)])
    with np.errstate(all="ignore"):
        found = rows[_single_rows(values, rows, labelled)]
        found = np.union1d(found, _labelled_foot(values, labelled))
        for marked, named in marks:
            if _sum_to_the_rest(values, rows, marked, named):
                found = np.union1d(found, np.flatnonzero(marked))
    if (found := found[used.to_numpy()[found]]).size:
        raise ComparisonError(
            f"The file has totals or averages of other rows in {name_rows(numbers.index[found])}, which would count as "
            "data. Remove every row of totals, subtotals or other summaries."
        )


def _suspects(values: Array) -> Array:
    count = len(values)
    if count <= 4 * END_ROWS:
        return np.arange(count)
    rows = [np.arange(END_ROWS), np.arange(count - END_ROWS, count)]
    for column in values.T:
        distance = np.abs(column - np.nanmean(column))
        rows += [np.argpartition(sign * distance, EXTREME_ROWS)[:EXTREME_ROWS] for sign in (1, -1)]
    return np.unique(np.concatenate(rows))


def _marked_rows(body: pd.DataFrame, rows: Array) -> Iterator[tuple[Array, bool]]:
    """For each column of text, the rows with a word such as Total (True), and those left empty (False)."""
    for _, column in body.items():
        if column.dtype.kind == "O":
            seen = column.iloc[rows]
            if words := [cell for cell in seen.dropna().astype(str).unique() if _SUMMARY.search(cell[:60])]:
                yield column.isin(words).to_numpy(), True
            if seen.hasnans:
                yield column.isna().to_numpy(), False


def _single_rows(values: Array, rows: Array, labelled: Array) -> Array:
    """Which of `rows` are the sum or mean of the rows above, the rows below, or all others."""
    own, named, last = values[rows], labelled[rows], len(values) - 1
    # A value that repeats, or that continues a regular design, can agree with a sum or mean by construction.
    by_design = np.isclose(2 * own, np.nanmin(values, 0) + np.nanmax(values, 0), 1e-6, 1e-12 * np.abs(own).max(0))
    for step in (-1, 1):
        near, far = (values[np.clip(rows + k * step, 0, last)] for k in (1, 2))
        inside = ((rows + step >= 0) & (rows + step <= last))[:, None]
        by_design |= inside & np.isclose(own - near, near - far, 1e-6, 0)
    ties = pd.DataFrame(own).apply(lambda column: column.map(column.value_counts())).to_numpy(float) - 1
    floor = np.where(by_design, 1, np.sqrt(ties / len(rows)))
    unit = _column_units(own)
    # Summaries sit at the ends, so a row further in is one of more that could agree by chance.
    limit = np.where(named, CHANCE_IF_LABELLED / max(labelled.sum(), 1), 0)
    limit = np.maximum(limit, CHANCE / (1 + np.minimum(rows, last - rows)))
    found = np.zeros(len(rows), bool)
    for skipped in [None, labelled] if labelled.any() else [None]:  # such as a row of maxima above the mean
        above, below, others = _blocks(values, rows, skipped)
        # Beside subtotals, a grand total is half of the rest.
        for block, times in ((above, 1), (below, 1), (others, 1), (others, 2)):
            found |= _chance(own * times, block, unit, floor, named, means=times == 1) < limit
    return found


def _labelled_foot(values: Array, labelled: Array) -> Array:
    """The labelled rows that end the file, if one is another statistic of the rest, or a total that is out of date."""
    start = len(values) - int(labelled[::-1].argmin())
    if start == len(values) or start < 8 or labelled[:start].any():
        return np.zeros(0, int)
    foot, rest = values[start:], pd.DataFrame(values[:start])
    statistics = rest.agg(["median", "std", "min", "max"]).to_numpy()[:, None]
    agrees = np.abs(foot - statistics) <= np.maximum(_column_units(foot), _column_units(values[:END_ROWS])) / 1.99
    towers = np.abs(foot) > 3 * rest.abs().max().to_numpy()
    found = (agrees.all(2).any(0) & (rest.nunique().max() >= 8)) | (towers.mean(1) >= 0.5)
    return start + np.flatnonzero(found)


def _sum_to_the_rest(values: Array, rows: Array, marked: Array, named: bool) -> bool:
    """Whether the marked rows are the totals of groups, wherever the groups' own rows stand."""
    if not 2 <= marked.sum() <= len(values) / 3 + 1:
        return False
    rest, own = values[~marked], np.nansum(values[marked], 0, keepdims=True)
    block = _Block(*(np.nansum(part, 0, keepdims=True) for part in (~np.isnan(rest), rest, rest**2)))
    unit = _column_units(values[rows])
    chance = _chance(own, block, unit, np.zeros(1), np.zeros(1, bool), means=False)
    return bool(chance[0] * marked.sum() < (CHANCE_IF_LABELLED if named else CHANCE))


def _blocks(values: Array, rows: Array, skipped: Array | None) -> tuple[_Block, _Block, _Block]:
    """The rows above each of `rows`, those below it, and both."""
    above, below = np.zeros((2, 3, len(rows), values.shape[1]))
    for j, column in enumerate(values.T):
        present = ~np.isnan(column) if skipped is None else ~np.isnan(column) & ~skipped
        column = np.where(present, column, 0)
        for k, terms in enumerate((present * 1.0, column, column**2)):
            between = np.add.reduceat(terms, rows)  # `rows` starts at 0
            above[k, 1:, j] = np.cumsum(between)[:-1]
            below[k, :, j] = np.cumsum(between[::-1])[::-1] - terms[rows]
    return _Block(*above), _Block(*below), _Block(*(above + below))


def _chance(own: Array, block: _Block, unit: Array, floor: Array, named: Array, means: bool) -> Array:
    """For each suspect, roughly how often a row of data would agree as well with the block's sums or means."""
    mean = block.total / block.count
    digit = _last_digits(own)
    spread = np.maximum(np.sqrt(np.maximum(block.squares / block.count - mean**2, 0)), unit)
    constant = block.squares / block.count - mean**2 <= 1e-14 * mean**2

    def chance(target: Array, slack: Array) -> Array:
        gap = np.abs(own - target)
        agrees = (block.count >= 2) & (gap <= slack + np.minimum(digit, 1) / 2 + 1e-12 * np.abs(target))
        density = spread / (np.pi * (spread**2 + (own - mean) ** 2))  # Cauchy's, as data may have long tails
        return np.where(agrees, np.clip(4 * np.maximum(2 * gap, digit) * density, floor, 1), np.nan)

    # The terms may have been rounded after they were added; and some of a labelled total's may not be listed.
    towering = np.abs(own) > 3 * np.sqrt(block.squares / block.count)
    unlisted = np.where(named[:, None] & towering & (block.count >= 20), 0.1 * np.abs(own), 0)
    as_sum = chance(block.total, unit * np.sqrt(block.count) + unlisted)
    as_mean = chance(mean, unit / np.sqrt(block.count)) if means else np.full_like(own, np.nan)
    either = np.fmin(as_sum, np.where(constant & ~np.isnan(as_mean), 1, as_mean))
    # A column such as a rate may be neither. Then only sums that tower over their terms count, or a label.
    misses = (np.isnan(either) & ~np.isnan(own)).sum(1)
    counted = (misses == 0)[:, None] | named[:, None] | (towering & (block.count >= 8) & ~np.isnan(as_sum))
    return np.nanprod(np.where(counted, either, 1), 1) * 10.0 ** np.minimum(misses, 3)


def _last_digits(values: Array) -> Array:
    """The place value of each number's last significant digit: 0.01 for 1.25, and 100 for 300."""
    size = np.abs(values)
    place = 10.0 ** np.floor(np.log10(np.where(size > 0, size, 1)))
    digit = place * 1e-10
    for step in 10.0 ** np.arange(-9, 1):
        multiple = size / (place * step)
        digit = np.where(np.abs(multiple - np.round(multiple)) <= 1e-13 * multiple, place * step, digit)
    return digit


def _column_units(values: Array) -> Array:
    """The place to which each column was rounded."""
    return np.minimum(np.nanquantile(_last_digits(values), 0.25, axis=0, method="lower"), 1)

"""Phrases that error messages share."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from drmst.core.status import ComparisonError

if TYPE_CHECKING:
    from drmst.core.indexes import Labels
    from drmst.numerics.compiled import Array

Value = TypeVar("Value")


def suggest(name: object, choices: Iterable[object]) -> str:
    """'Did you mean ...?', followed by the choices if they are few."""
    names = [str(choice) for choice in choices]
    folded = {choice.lower(): choice for choice in names}
    nearest = get_close_matches(str(name).lower(), folded, 1, 0.5)
    hint = f"Did you mean {folded[nearest[0]]!r}? " if nearest else ""
    return f"{hint}Choose from: {some(names, 20)}."


def look_up(table: Mapping[str, Value], name: object, what: str) -> Value:
    if not isinstance(name, str) or name not in table:
        raise ComparisonError(f"Unknown {what} {name!r}. {suggest(name, table)}")
    return table[name]


def some(items: Collection[object], limit: int = 8) -> str:
    """The first few items, and how many are left."""
    shown = ", ".join(str(item) for item in islice(items, limit))
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def name_positions(positions: Array, index: Labels) -> str:
    """Rows by their labels in `index`, if there is one."""
    return name_rows(positions if index is None else index[positions])


def name_rows(labels: Collection[object]) -> str:
    return f"{'row' if len(labels) == 1 else 'rows'} {some(labels)}"

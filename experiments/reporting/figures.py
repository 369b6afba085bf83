"""What the figures of all studies share."""

from collections.abc import Callable
from typing import Any, NamedTuple

import xarray as xr
from matplotlib.figure import Figure

from drmst.results.style import literal
from experiments.core.labels import SYMBOLS, value_text


class Drawn(NamedTuple):
    figure: Figure
    caption: str


Drawing = Callable[[xr.Dataset], Drawn | None]  # None if the dataset has nothing to show


def setting_text(key: str, value: Any) -> str:
    text = literal(value_text(key, value, "\u03c0"))
    return text if isinstance(value, str) and key not in SYMBOLS else f"{SYMBOLS.get(key, literal(key))} = {text}"


def add_legend(figure: Figure, title: str | None = None) -> None:
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        longest = max(map(len, entries))
        columns = max(min(len(entries), int(figure.get_figwidth() * 14 / (min(longest, 24) + 7))), 1)
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns, title=title)

"""What the figures of all studies share."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from drmst.results.style import lay_out_once, literal, render, style
from experiments.core.labels import SYMBOLS, value_text


class Drawn(NamedTuple):
    figure: Figure
    caption: str


Drawing = Callable[[xr.Dataset], Drawn | None]  # None if the dataset has nothing to show


class Rendered(NamedTuple):
    caption: str = ""
    files: Mapping[str, bytes] = {}  # by format; none if there is nothing to show
    failure: str | None = None


def draw(drawing: Drawing, dataset: xr.Dataset) -> Rendered:
    """A failure is returned, so that it costs the run no other output."""
    try:
        with style(), np.errstate(all="ignore"):
            if (drawn := drawing(dataset)) is None:
                return Rendered()
            lay_out_once(drawn.figure)
            return Rendered(drawn.caption, {kind: render(drawn.figure, kind) for kind in ("png", "pdf")})
    except Exception as error:
        return Rendered(failure=" ".join(str(error).split()) or type(error).__name__)


def setting_text(key: str, value: str | float) -> str:
    text = literal(value_text(key, value, "\u03c0"))
    return text if isinstance(value, str) and key not in SYMBOLS else f"{SYMBOLS.get(key, literal(key))} = {text}"


def add_legend(figure: Figure, title: str | None = None, *, above: bool = False) -> None:
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    entries = {label: handle for panel in pairs for handle, label in panel}
    if entries:
        longest = max(map(len, entries))
        columns = max(min(len(entries), int(figure.get_figwidth() * 14 / (min(longest, 24) + 7))), 1)
        figure.legend(
            entries.values(),
            entries,
            loc="outside upper center" if above else "outside lower center",
            ncols=columns,
            title=title,
        )

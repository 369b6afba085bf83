"""Curves with Monte Carlo bands, spread over colours and panels: the one layout for error-rate figures."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from drmst.results.style import literal, panels, series_style
from experiments import ExperimentError
from experiments.core.labels import NAMES, SYMBOLS, value_text
from experiments.core.rates import wilson
from experiments.reporting.figures import Drawn, add_legend, setting_text

ROLES = {"hue": 12, "col": 4, "row": 3}  # the most values that each is given unasked
MAX_PANELS = 100


@dataclass(frozen=True)
class Layout:
    x: str
    hue: str | None
    col: str | None
    row: str | None
    rest: list[str]
    varying: list[str]  # those of the rest that have several values to show


def lay_out(values: xr.DataArray, spec: Mapping[str, Any], x: str | None = None) -> Layout:
    """Follow `spec`; if it gives no role, share out the dimensions that vary."""
    present = values.notnull()
    free = [str(dim) for dim in values.dims if present.any(set(values.dims) - {dim}).sum() > 1]
    roles = {role: spec.get(role) for role in ROLES}
    if x is None:
        spare = [str(dim) for dim in values.dims if dim not in roles.values()]
        choices = [dim for dim in spare if dim in free] or spare[:1]
        x = spec.get("x") or max(
            choices, key=lambda dim: (dim == "n", values[dim].dtype.kind in "if", values.sizes[dim])
        )
    free = sorted(
        (dim for dim in free if dim != x and dim not in roles.values()),
        key=lambda dim: dim not in ("method", "penalty"),
    )
    for role, most in ROLES.items() if not any(roles.values()) else ():
        roles[role] = next((dim for dim in free if values.sizes[dim] <= most), None)
        free = [dim for dim in free if dim != roles[role]]
    rest = [str(dim) for dim in values.dims if dim not in (x, *roles.values())]
    return Layout(x, roles["hue"], roles["col"], roles["row"], rest, free)


def rate_curves(rate: xr.DataArray, replications: xr.DataArray, layout: Layout, worst: bool) -> tuple[xr.Dataset, str]:
    """The rate and its band, with the dimensions left over pooled or at their worst; and words for that."""
    counted, rest = replications.broadcast_like(rate).where(rate.notnull()), layout.rest
    if worst:
        rate, counted = rate.max(rest), counted.min(rest)
    else:
        grid = [dim for dim in rest if dim in replications.dims]  # other dimensions reuse the same data
        rate, counted = rate.mean(rest), counted.sum(grid, min_count=1).min([dim for dim in rest if dim not in grid])
    low, high = wilson(rate, counted)
    words = f"{'largest' if worst else 'mean'} over {', '.join(layout.varying)}" if layout.varying else ""
    return xr.Dataset({"value": rate, "low": low, "high": high}), words


def draw_lines(
    curves: xr.Dataset,
    layout: Layout,
    labels: tuple[str, str],
    reference: Callable[[Axes], Any],
    caption: str,
    continuous: bool = False,
) -> Drawn | None:
    """`curves` holds value, low and high, and `position` if the x axis is not the dimension itself.

    A `continuous` x axis is no grid key: it is linear, and its points have no markers or ticks of their own.
    """
    roles = [dim for dim in (layout.hue, layout.col, layout.row) if dim]
    for dim in (layout.x, *roles):
        curves = curves.dropna(dim, how="all", subset=["value"])
    if curves["value"].size == 0:
        return None
    curves = curves.squeeze([dim for dim in curves.dims if dim not in (layout.x, *roles)])

    def choices(dim: str | None) -> list[dict[str, Any]]:
        return [{dim: value} for value in curves[dim].values.tolist()] if dim else [{}]

    def text(*picks: dict[str, Any]) -> str:
        return ", ".join(setting_text(*item) for pick in picks for item in pick.items())

    rows, columns, hues = choices(layout.row), choices(layout.col), choices(layout.hue)
    if (count := len(rows) * len(columns)) > MAX_PANELS:
        raise ExperimentError(f"It has {count:,} panels; the limit is {MAX_PANELS}. Narrow it with its option at.")
    own_x = "position" in curves
    figure, grid = panels(len(rows), len(columns), 2.6 if len(rows) == 1 else 1.9, sharex=not own_x, sharey=True)
    for (i, j), axes in np.ndenumerate(grid):
        ticks = curves[layout.x].values
        named = ticks.dtype.kind not in "if" and not own_x
        for place, hue in enumerate(hues):
            line = curves.sel({**rows[i], **columns[j], **hue})
            x = (
                line["position"].values
                if own_x
                else np.arange(len(ticks)) + 0.5 * (place + 0.5) / len(hues) - 0.25
                if named
                else ticks
            )
            order = np.argsort(x)
            x, value, low, high = (
                part[order] for part in (x, *(line[name].values for name in ("value", "low", "high")))
            )
            look = {**series_style(place, len(hues)), **({"marker": None} if continuous else {})}
            if named or np.isfinite(value).sum() == 1:
                axes.errorbar(x, value, np.abs([value - low, high - value]), linestyle="", label=text(hue), **look)
            else:
                axes.plot(x, value, label=text(hue), **look)
                axes.fill_between(x, low, high, color=look["color"], alpha=0.18, linewidth=0)
        if not (own_x or continuous):
            _set_ticks(axes, layout.x, ticks)
        reference(axes)
        axes.set_title(text(rows[i], columns[j]))
        if i == len(rows) - 1:
            axes.set_xlabel(labels[0])
    if len(rows) == 1:
        grid[0, 0].set_ylabel(labels[1])
    else:
        figure.supylabel(labels[1], fontsize=9)
    add_legend(
        figure,
        literal(layout.hue)
        if layout.hue and layout.hue not in SYMBOLS and curves[layout.hue].dtype.kind not in "if"
        else None,
    )
    return Drawn(figure, caption)


def axis_label(key: str) -> str:
    return NAMES.get(key, SYMBOLS.get(key, literal(key)))


def _set_ticks(axes: Axes, key: str, ticks: Any) -> None:
    texts = [literal(value_text(key, tick, "\u03c0")) for tick in ticks.tolist()]
    if ticks.dtype.kind not in "if":
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, texts)) > 24 else {}
        axes.set_xticks(range(len(ticks)), texts, **slant)
        return
    if len(ticks) <= 20 and 0 < 10 * ticks.min() <= ticks.max():
        axes.set_xscale("log")
    if len(ticks) <= 8:
        step = 2 if sum(map(len, texts)) > 18 else 1
        axes.set_xticks(ticks[::step], texts[::step])
        axes.xaxis.set_minor_locator(NullLocator())

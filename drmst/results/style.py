"""One look for every figure. Figures are made without pyplot, so they need no display and leave no state."""

import io
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

# Okabe and Ito's palette, which stays distinct under colour blindness; markers repeat it for print.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "os^DvPX*"
REFERENCE: dict[str, Any] = {"color": "0.3", "linestyle": "--", "linewidth": 0.8, "zorder": 1}
_SETTINGS: Any = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
}


class NotebookFigure(Figure):
    def _repr_png_(self) -> bytes:
        return render(self, "png", 110)


def style() -> AbstractContextManager[None]:
    return mpl.rc_context(_SETTINGS)


def panels(
    rows: int, columns: int, height: float = 2.2, width: float | None = None, **sharing: Any
) -> tuple[Figure, Any]:
    width = width or min(max(2.4 * columns + 0.6, 5.0), 10.0)
    figure = NotebookFigure(figsize=(width, height * rows + 1.0), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def series_style(place: int, count: int) -> dict[str, Any]:
    if count > len(COLOURS):
        return {"color": mpl.colormaps["viridis"](np.linspace(0, 0.9, count)[place]), "marker": "."}
    return {"color": COLOURS[place], "marker": MARKERS[place]}


def literal(text: object) -> str:
    """Users' text, kept from being read as mathematics."""
    return str(text).replace("$", r"\$")


def lay_out_once(figure: Figure) -> None:
    """Fix the layout, which each save would otherwise work out again at the cost of a whole extra drawing."""
    engine = figure.get_layout_engine()
    if engine is not None:
        engine.execute(figure)
    with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        figure.set_layout_engine(None)


def render(figure: Figure, kind: str, dpi: int = 200) -> bytes:
    buffer = io.BytesIO()
    with style():
        figure.savefig(buffer, format=kind, dpi=dpi, metadata={"CreationDate": None} if kind == "pdf" else None)
    return buffer.getvalue()

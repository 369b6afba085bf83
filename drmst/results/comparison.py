"""The result that users hold."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from drmst.inference.contrast import Contrast
from drmst.inference.outcome import Method
from drmst.inference.penalties import Penalty
from drmst.results import export, summary
from drmst.results.verdict import Verdict

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Verdict):
    """The result of `compare`."""

    def summary(self) -> str:
        return summary.as_text(self)

    def to_dict(self) -> dict[str, Any]:
        """Nested by field name, in plain types that `json.dumps` takes. NaN and infinity become None."""
        return export.as_dict(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_markdown(self) -> str:
        return summary.as_markdown(self)

    def to_latex(self) -> str:
        return summary.as_latex(self)

    def plot(self) -> Figure:
        """The row-by-row differences, and the rows that drive the verdict."""
        from drmst.results.plots import plot_rows

        return plot_rows(self)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return summary.as_html(self)


def evaluate(
    contrast: Contrast,
    method: str | Method = "auto",
    penalty: Penalty = "auto",
    alpha: float = 0.05,
    pretest: bool = True,
) -> Comparison:
    """Run one method. Failures come back as statuses; only a method that does not apply raises."""
    return Comparison.reach(contrast, method, penalty, alpha, pretest)

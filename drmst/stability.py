"""Whether a comparison holds up: along growing subsamples, as Golden advises, and across values of tau."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from drmst.api import make_contrast
from drmst.comparison import Comparison, evaluate
from drmst.fit import Fit
from drmst.numerics.dependence import largest_automatic_tau
from drmst.refusals import refuse_all_but_one_comparison, refuse_failure, refuse_too_few_rows
from drmst.status import ComparisonError, Status

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """A `table` with a row for each subsample or tau, and what it shows."""

    table: "pd.DataFrame"
    findings: tuple[str, ...]
    panels: Mapping[str, Sequence[str]]
    lines: Mapping[str, float]

    def plot(self) -> "Figure":
        from drmst.reporting.plots import plot_traces

        return plot_traces(self.table, str(self.table.index.name), self.panels, self.lines)

    def __repr__(self) -> str:
        return "\n".join([self.table.dropna(axis=1, how="all").to_string(float_format="{:.3g}".format), *self.findings])


def subsamples(result: Comparison, count: int = 8) -> Trace:
    """The diagnostics on the first rows, for `count` sizes up to all of them.

    Models are refitted. A bare `Fit` cannot be, and keeps its full-sample estimate and Hessian.
    """
    refuse_all_but_one_comparison(result)
    contrast = result.contrast
    rows = {}
    for size in np.unique(np.linspace(0, contrast.a.rows, count + 1)[1:].round().astype(int)).tolist():
        if size > max(contrast.a.n_params, contrast.b.n_params, 2 * result.tau + 1):
            part = make_contrast(_first_rows(contrast.a, size), _first_rows(contrast.b, size), result.tau)
            rows[size] = _checks(evaluate(part, "drmst", alpha=result.alpha))
    table = _table(rows, "Rows used")
    findings = []
    for letter in "ab":
        condition = table[f"condition_{letter}"].dropna()
        if len(condition) > 2 and condition.iloc[-1] > max(4 * condition.iloc[: len(condition) // 2].min(), 100):
            findings.append(
                f"The condition number of {letter.upper()}'s Hessian grows with the sample, so its minimum may not "
                "be unique in the limit. Remove parameters that nearly duplicate others."
            )
    if result.tau and (table["autocorrelation"].iloc[len(table) // 2 :] < -0.4 / result.tau).all():
        findings.append(
            "The autocorrelation settles near -1/(2 tau), where the test is invalid. Check for over-differenced data."
        )
    panels = {
        "Gradient norm": ["gradient_a", "gradient_b"],
        "Smallest eigenvalue": ["eigenvalue_a", "eigenvalue_b", "eigenvalue_scores"],
        "Condition number": ["condition_a", "condition_b", "condition_scores"],
        "Autocorrelation r": ["autocorrelation"],
        "Loss A \u2212 B, per row": ["difference"],
    }
    lines = {"Loss A \u2212 B, per row": 0.0, **({"Autocorrelation r": -0.5 / result.tau} if result.tau else {})}
    return Trace(table, tuple(findings or ["Nothing drifts towards a value at which the theory fails."]), panels, lines)


def tau_sensitivity(result: Comparison, taus: Iterable[int] | None = None) -> Trace:
    """The same test at each tau. By default they run from 0 to somewhat beyond the one used."""
    refuse_all_but_one_comparison(result)
    contrast = result.contrast
    if contrast.dependence.clusters is not None:
        raise ComparisonError("This comparison uses clusters, which have no tau.")
    if taus is None:
        top = max(min(2 * result.tau + 4, largest_automatic_tau(result.nobs)), result.tau, 1)
        taus = sorted({*np.linspace(0, top, 13).round().astype(int).tolist(), result.tau})
    penalty, rows = result.options.penalty if result.procedure.default_penalty else "auto", {}
    for tau in taus:
        try:
            other = evaluate(
                make_contrast(contrast.a, contrast.b, tau), result.method, penalty, result.alpha, result.options.pretest
            )
            refuse_failure(other)
            refuse_too_few_rows(other)
            rows[tau] = {
                "decision": other.decision,
                "pvalue": other.pvalue,
                "statistic": other.difference_test.statistic,
            }
        except ComparisonError:
            rows[tau] = {"decision": "refused", "pvalue": np.nan, "statistic": np.nan}
    table = _table(rows, "tau")
    changed = table.index[~table["decision"].isin([result.decision, "refused"])].tolist()
    finding = (
        f"The verdict changes at tau = {', '.join(map(str, changed))}. Choose tau from how the data arose, "
        "erring on the large side, and report this."
        if changed
        else "The verdict is the same at every tau tried."
    )
    return Trace(
        table,
        (finding,),
        {"Statistic": ["statistic"], "p-value": ["pvalue"]},
        {"p-value": result.alpha, "Statistic": 0},
    )


def _first_rows(fit: Fit, size: int) -> Fit:
    part = fit.take(slice(size))
    if part.model is None or fit.model is None:
        return replace(part, status=np.array(Status.OK))
    # Whatever was added to the model's own loss, such as a Jacobian, is carried over.
    with np.errstate(all="ignore"):
        added = part.loss - part.model.loss.row_terms(fit.model.start)[1][0]
    refit = part.model.fit(kind=fit.kind, weights=part.weights, clusters=part.clusters)
    return replace(refit, loss=refit.loss + added)


def _checks(result: Comparison) -> dict[str, Any]:
    found, sound = result.diagnostics, result.status == Status.OK
    row = {"difference": result.contrast.mean, "autocorrelation": found.autocorrelation}
    row |= {"eigenvalue_scores": found.score_min_eigenvalue, "condition_scores": found.score_condition}
    for letter, checks in (("a", found.a), ("b", found.b)):
        figures = (
            (checks.gradient_norm, checks.hessian_min_eigenvalue, checks.hessian_condition) if checks else (None,) * 3
        )
        row |= dict(zip((f"gradient_{letter}", f"eigenvalue_{letter}", f"condition_{letter}"), figures, strict=True))
    return {name: float(value) if sound and value is not None else np.nan for name, value in row.items()}


def _table(rows: dict[int, dict[str, Any]], name: str) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame.from_dict(rows, "index").rename_axis(name)

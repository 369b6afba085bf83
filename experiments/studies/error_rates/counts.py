"""What an error-rate study counts for each method and penalty. The bins are part of the stored format."""

from functools import cache

import numpy as np

from drmst.core.status import Status
from drmst.numerics.compiled import Array
from drmst.results.comparison import Comparison
from drmst.results.diagnostics import SHORT_SAMPLE, repairs, rows_per_parameter

REPAIRS = ("semidefinite", "bartlett", "equal_losses")
_SMALL = [0, 1e-6, 1e-5, 1e-4, 2e-4, 5e-4]
_LARGE = np.array([10, 15, 20, 30, 50, 100, np.inf])
# A bin holds its lower edge, so that the count below an edge is the rejections at that level.
PVALUE_EDGES = np.r_[
    _SMALL, np.arange(1, 10) / 1000, np.arange(4, 40) / 400, np.arange(10, 20) / 100, np.arange(10, 51) / 50
]
STATISTIC_EDGES = np.r_[-_LARGE[::-1], np.arange(-30, 31) / 5, _LARGE]
VARIANCE_EDGES = np.r_[0, 10 ** (np.arange(-24, 33) / 4), np.inf]
BINS = {"pvalue_bin": PVALUE_EDGES, "statistic_bin": STATISTIC_EDGES, "variance_bin": VARIANCE_EDGES}

# Each group of counts, by its dimension.
GROUPS = {
    "select_a": "alpha",
    "select_b": "alpha",
    "variance_rejections": "alpha",
    "difference_rejections": "alpha",
    "statuses": "status",
    "repairs": "repair",
    "short_samples": "once",
    "pvalue_a_counts": "pvalue_bin",
    "pvalue_b_counts": "pvalue_bin",
    "variance_pvalue_counts": "pvalue_bin",
    "difference_pvalue_counts": "pvalue_bin",
    "variance_statistic_counts": "variance_bin",
    "statistic_counts": "statistic_bin",
}


@cache
def layout(levels: int) -> dict[str, slice]:
    """Where each group lies in the vector of counts."""
    sizes = {"alpha": levels, "status": len(Status), "repair": len(REPAIRS), "once": 1}
    sizes |= {dim: len(edges) - 1 for dim, edges in BINS.items()}
    places, first = {}, 0
    for name, dim in GROUPS.items():
        places[name] = slice(first, first := first + sizes[dim])
    return places


def empty_counts(variants: int, levels: int) -> Array:
    return np.zeros((variants, layout(levels)["statistic_counts"].stop), np.int32)


def add_counts(counts: Array, result: Comparison, alphas: tuple[float, ...]) -> None:
    """Add a batch of comparisons to one vector of counts."""
    places, sound = layout(len(alphas)), result.status == Status.OK
    kept = slice(None) if sound.all() else sound

    def add_bins(name: str, values: Array) -> None:
        edges = BINS[GROUPS[name]]
        counts[places[name]] += np.bincount(edges[1:-1].searchsorted(values, "right"), minlength=len(edges) - 1)

    def add_rejections(name: str, pvalues: Array) -> None:
        counts[places[f"{name}_rejections"]] += [np.count_nonzero(pvalues < alpha) for alpha in alphas]
        add_bins(f"{name}_pvalue_counts", pvalues)

    chosen = [np.bincount(result.selection(alpha) + 1, minlength=3) for alpha in alphas]
    counts[places["select_a"]] += [count[0] for count in chosen]
    counts[places["select_b"]] += [count[2] for count in chosen]
    counts[places["statuses"]] += np.bincount(result.status, minlength=len(Status))
    used = repairs(result.contrast, result.outcome)
    counts[places["repairs"]] += [np.count_nonzero(used[name][kept]) for name in REPAIRS]
    counts[places["short_samples"]] += np.count_nonzero(sound & (rows_per_parameter(result.contrast) < SHORT_SAMPLE))
    statistic, pvalue = np.asarray(result.difference_test.statistic)[kept], result.pvalue[kept]
    add_bins("statistic_counts", statistic)
    if result.procedure.always_selects:
        pvalue = np.where(statistic == 0, 1.0, 0.0)
    else:
        add_rejections("difference", np.asarray(result.difference_test.pvalue)[kept])
    add_bins("pvalue_a_counts", pvalue[statistic < 0])
    add_bins("pvalue_b_counts", pvalue[statistic >= 0])
    if result.variance_test is not None:
        add_rejections("variance", np.asarray(result.variance_test.pvalue)[kept])
        add_bins("variance_statistic_counts", np.asarray(result.variance_test.statistic)[kept])

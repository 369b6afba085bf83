"""The seam between models and methods."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from drmst.core.status import ComparisonError
from drmst.numerics.compiled import Array
from drmst.numerics.linalg import whitener

if TYPE_CHECKING:
    from drmst.models.arima import Arima
    from drmst.models.model import Model

KINDS = {
    "likelihood": "a negative log-likelihood",
    "density": "the likelihood of a continuous response (a density)",
    "mass": "the likelihood of a count or category (a probability)",
    "squared_error": "a squared error",
    "other": "a loss that is not a likelihood",
    "unstated": "a loss of unstated kind",
}
NOT_LIKELIHOODS = ("squared_error", "other")
# What stays true of a fit when it is estimated again.
_DESCRIPTION = ("kind", "name", "index", "response", "weights", "trials", "clusters", "time_series", "arima", "notes")


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model at its estimate. Leading axes of the arrays are replications.

    Parameters
    ----------
    loss : (..., n)
        Each row's loss, whose mean was minimised.
    score : (..., n, p), optional
        Each row's gradient. Leave it out, with `hessian`, for losses that involve no estimate.
    hessian : (..., p, p), optional
        The Hessian of the mean loss.
    kind : one of `KINDS`
        Only like kinds are compared, and information criteria need a likelihood.
    status : (...), optional
        `Status` codes, from a fitter that vouches for convergence. Without them the scores are checked.
    index, response, weights, clusters : (n,), (..., n), (n,), (n,), optional
        Row labels, by which fits are aligned; the values modelled; frequency weights; groups of dependent rows.
    basis : (..., p, p), optional
        If given, `score` and `hessian` are by better conditioned coordinates c, with params = basis @ c.
    regulariser : (...)
        The value of a penalty that was minimised with the mean loss. It is part of the model's criterion.
    """

    loss: Array
    score: Array | None = None
    hessian: Array | None = None
    _: KW_ONLY
    kind: str = "likelihood"
    name: str | None = None
    params: Array | None = None
    param_names: tuple[str, ...] = ()
    status: Array | None = None
    index: Any = None
    response: Array | None = None
    weights: Array | None = None
    trials: Array | None = None  # of a binomial response
    clusters: Array | None = None
    time_series: bool = False
    least_tau: int = 0  # the lags of dependence that its maker allowed for
    burn_in: int | None = None  # the rows before these that start a state-space model's filter
    arima: Arima | None = None
    bounds: tuple[Array, Array] | None = None
    at_bound: Array | None = None
    basis: Array | None = None
    regulariser: Array | float = 0.0
    model: Model | None = None
    notes: tuple[str, ...] = ()
    cause: str = ""  # what the fitter knows about why a single fit failed

    def __post_init__(self) -> None:
        if self.index is None and hasattr(self.loss, "reindex") and np.ndim(self.loss) == 1:  # a pandas Series
            object.__setattr__(self, "index", self.loss.index)  # type: ignore[attr-defined]
        elif self.index is not None and not hasattr(self.index, "equals"):
            object.__setattr__(self, "index", np.asarray(self.index))
        for field in ("loss", "score", "hessian", "weights", "response"):
            if (value := getattr(self, field)) is not None:
                object.__setattr__(self, field, as_numbers(value, field))
        if self.kind not in KINDS:
            raise ComparisonError(f"kind={self.kind!r} is unknown. Use one of: {', '.join(KINDS)}.")
        if self.loss.ndim == 0 or self.loss.size == 0 or self.rows == 1:
            raise ComparisonError(
                f"loss must have one value for each row on its last axis, not shape {self.loss.shape}."
            )
        for field in ("index", "response", "weights", "clusters"):
            if (value := getattr(self, field)) is not None and np.shape(value) not in (
                self.loss.shape[-1:],
                self.loss.shape,
            ):
                raise ComparisonError(
                    f"{field} needs one value for each of the {self.rows:,} rows, not shape {np.shape(value)}."
                )
        if (self.score is None) != (self.hessian is None):
            raise ComparisonError("Give both score and hessian, or neither.")
        if self.score is not None and self.hessian is not None:
            p = self.score.shape[-1] if self.score.ndim else 0
            if self.score.shape != (*self.loss.shape, p) or self.hessian.shape != (*self.batch_shape, p, p):
                raise ComparisonError(
                    "loss, score and hessian must have shapes (..., n), (..., n, p) and (..., p, p), not "
                    f"{self.loss.shape}, {self.score.shape} and {self.hessian.shape}."
                )

    def __repr__(self) -> str:
        return f"Fit({self.name or self.kind!r}, loss shape {self.loss.shape}, {self.n_params} parameters)"

    @property
    def batch_shape(self) -> tuple[int, ...]:
        return self.loss.shape[:-1]

    @property
    def rows(self) -> int:
        return self.loss.shape[-1]

    @property
    def nobs(self) -> int:
        """The number of rows, counting frequency weights."""
        return self.rows if self.weights is None else round(float(self.weights.sum()))

    @property
    def n_params(self) -> int:
        return 0 if self.score is None else self.score.shape[-1]

    @property
    def family_name(self) -> str | None:
        return self.model.family.name if self.model and self.model.family else None

    @cached_property
    def score_series(self) -> Array:
        """The scores as (..., p, n), with each parameter's rows together in memory."""
        return (
            np.empty((*self.batch_shape, 0, self.rows)) if self.score is None else np.ascontiguousarray(self.score.mT)
        )

    @cached_property
    def whitener(self) -> Array:
        """W with W hessian W' = I; NaN where the Hessian is not positive definite."""
        return np.empty((*self.batch_shape, 0, 0)) if self.hessian is None else whitener(self.hessian)

    def take(self, rows: Array | slice) -> Fit:
        """The same estimate with its rows reordered, repeated or cut."""
        by_row = {name: getattr(self, name) for name in ("loss", "response", "weights", "trials", "clusters")}
        return replace(
            self,
            **{name: value[..., rows] for name, value in by_row.items() if value is not None},
            score=None if self.score is None else self.score_series[..., rows].mT,
            index=None if self.index is None else self.index[rows],
            model=None if self.model is None else self.model.take(rows),
        )

    def refit(self, rows: slice, **changes: Any) -> Fit:
        """The model estimated again on some of the rows of one data set."""
        part = self.take(rows)
        assert part.model is not None
        with np.errstate(all="ignore"):  # whatever was added to the model's own loss, such as a Jacobian, is kept
            added = part.loss - part.model.loss.row_terms(part.model.start)[1][0]
        kept = {name: getattr(part, name) for name in _DESCRIPTION}
        again = part.model.fit(**kept | changes)
        return replace(again, loss=again.loss + added)

    def noting(self, *notes: str) -> Fit:
        return replace(self, notes=self.notes + notes) if notes else self


def as_numbers(value: Any, what: str) -> Array:
    try:
        if np.iscomplexobj(value):
            raise TypeError("they are complex")
        return np.ma.filled(value.astype(float), np.nan) if np.ma.isMaskedArray(value) else np.asarray(value, float)
    except (TypeError, ValueError) as error:
        raise ComparisonError(f"{what} must be an array of real numbers ({error}).") from None

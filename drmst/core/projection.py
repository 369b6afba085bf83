"""Long-run covariances of a series from its slowest cosines, for dependence of unknown reach."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy import special

from drmst.core.dependence import Dependence, group_totals
from drmst.core.spectra import MOST_COSINES, cosines, fit_spectrum, from_cosines
from drmst.numerics.compiled import Array

MOST_HIDDEN = 1.5  # the factor by which fitting is taken to have lowered a long-run variance, at most


class Part(NamedTuple):
    """Weighted cosines of the rows in order, or of the totals of their `groups`. Replications are one leading axis."""

    groups: Array | None
    weights: Array
    df: Array

    def linked_sums(self, series: Array) -> Array:
        totals = _totals(series, self.groups)
        count = totals.shape[-1]
        linked = from_cosines(cosines(totals, self.weights.shape[-1]) * (count * self.weights[:, None]), count)
        if self.groups is None:
            return linked
        by_row = linked[..., self.groups]
        return by_row - by_row.mean(-1, keepdims=True)  # as the totals are centred, or unequal groups break symmetry

    def covariance(self, *series: Array) -> Array:
        """Of the sums of `series` (r, k, n), stacked."""
        totals = [_totals(each, self.groups) for each in series]
        coefficients = np.concatenate([cosines(each, self.weights.shape[-1]) for each in totals], -2)
        return totals[0].shape[-1] * (coefficients * self.weights[:, None]) @ coefficients.mT

    def variance(self, series: Array) -> Array:
        return np.trace(self.covariance(series), 0, -2, -1)

    def caution(self, series: Array) -> Array:
        """The squared half-width of a 95% interval."""
        return self.variance(series) * special.stdtrit(self.df, 0.975) ** 2

    def times(self, factor: Array) -> "Part":
        return self._replace(weights=self.weights * factor[:, None])


@dataclass(frozen=True, eq=False, kw_only=True)
class Projection(Dependence):
    """Where `serial` holds, each row is linked to all others by the sum of `parts`. Elsewhere rows are independent."""

    serial: Array
    parts: list[Part]
    df: Array  # of the fitted series' variance; infinite where the rows are independent

    @cached_property
    def linked_share(self) -> Array:
        """The cosines leave out the constant, so centring hides nothing from them."""
        return np.where(self.serial, 0, 1 / self.nobs)

    @property
    def independent(self) -> bool:
        return False

    def linked_sums(self, series: Array) -> Array:
        linked = reduce(np.add, (part.linked_sums(_select(series, self.serial)) for part in self.parts))
        if self.serial.all():
            return linked.reshape(series.shape)
        out = series.copy()
        out[self.serial] = linked
        return out

    def covariance(self, *groups: Array) -> Array:
        """As for any dependence, but from the coefficients alone."""
        size = sum(group.shape[-2] for group in groups)
        out = (
            np.empty((*self.serial.shape, size, size))
            if self.serial.all()
            else Dependence(self.rows).covariance(*groups)
        )
        chosen = [_select(group, self.serial) for group in groups]
        out[self.serial] = sum(part.covariance(*chosen) for part in self.parts) / self.nobs
        return out

    def variance(self, series: Array) -> Array:
        return self.covariance(series[..., None, :])[..., 0, 0]


def project(dependence: Dependence, series: Array, others: Array | None = None) -> Projection:
    """The lagged rows of `dependence`, with the spectrum that suits `series` (..., k, n).

    If the spectrum of `others` would give `series` a larger variance, its own is raised towards that.
    """
    open_ended = bool(np.any(dependence.open_ended))
    serial = np.broadcast_to(dependence.open_ended if open_ended else True, series.shape[:-2])
    candidates, least = (
        [_select(each, serial) for each in (series, others) if each is not None],
        dependence.rows.least_tau,
    )
    parts = [_fitted_part(candidates, None, None if open_ended else int(np.max(dependence.tau)), least)]
    df = np.full(serial.shape, np.inf)
    df[serial] = parts[0].df
    if dependence.panel is not None:
        units, dates = dependence.panel
        by_date = _fitted_part(candidates, dates, None, least).times(_shared_by_units(candidates[0], dates))
        parts = [*_by_rows_or_units(candidates[0], parts[0], units), by_date]
        variances = np.array([part.variance(candidates[0]) for part in parts])
        df[serial] = variances.sum(0) ** 2 / (variances**2 / [part.df for part in parts]).sum(0)
    return Projection(dependence.rows, serial=serial, parts=parts, df=df)


def _select(series: Array, serial: Array) -> Array:
    """The replications in which `serial` holds, on one axis."""
    return series.reshape(serial.size, *series.shape[-2:]) if serial.all() else series[serial]


def _totals(series: Array, groups: Array | None) -> Array:
    return series if groups is None else group_totals(series - series.mean(-1, keepdims=True), groups)


def _fitted_part(candidates: list[Array], groups: Array | None, reach: int | None, least_reach: int) -> Part:
    parts = [Part(groups, *fit_spectrum(_totals(series, groups), reach, least_reach)) for series in candidates]
    if len(parts) == 1:
        return parts[0]
    own, borrowed = (part.variance(candidates[0]) for part in parts)
    return parts[0].times(np.clip(borrowed / own, 1, MOST_HIDDEN))


def _by_rows_or_units(series: Array, by_row: Part, units: Array) -> tuple[Part, Part]:
    """Units that differ by more than their own series explain count as clusters, if that is the more cautious."""
    sizes = np.bincount(units)
    free = min(len(sizes) - 1, MOST_COSINES)
    by_unit = Part(units, np.full((len(series), free), 1 / free), np.full(len(series), float(free)))
    within = series - (group_totals(series, units) / sizes)[..., units]
    differ = by_unit.variance(series) > by_row.variance(within) * (1 + np.sqrt(2 / free))
    chosen = differ & (by_unit.caution(series) > by_row.caution(series))
    return by_row.times(~chosen), by_unit.times(chosen)


def _shared_by_units(series: Array, dates: Array) -> Array:
    """The share of the changes in the dates' totals that independent units would not make, less its standard error."""
    count, steps = dates.max() + 1, np.diff(series)[..., np.diff(dates) > 0]
    apart = np.square(steps).mean(-1).sum(-1) * len(dates) / count
    together = np.square(np.diff(_totals(series, dates))).mean(-1).sum(-1)
    return np.fmax(1 - apart / together * (1 + np.sqrt(3 / count)), 0)

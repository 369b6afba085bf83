"""The two studies of the RSS-ratio rule."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Annotated, ClassVar

import numpy as np
import xarray as xr

from drmst import geometry
from drmst.numerics.compiled import Array
from experiments import ExperimentError
from experiments.core.grid import Grid, is_tie
from experiments.core.rates import histogram_median, rate_mcse
from experiments.core.streams import digest, generator
from experiments.core.tally import Map, Tally
from experiments.studies.base import Study
from experiments.studies.ratio_rule.cell import BINS, BLOCK, EDGES, RatioCell
from experiments.studies.ratio_rule.findings import calibration, selection
from experiments.values import Angle, Freedom, Length, Range, Tree, Value, check, known_keys

POINTS = 100  # means on each sphere


class _RatioStudy(Study):
    keys: ClassVar[dict[str, object]] = {"angle": Angle, "length": Length, "p_e": Freedom}

    def __post_init__(self) -> None:
        given = self.node["grid"]
        known_keys(given, self.keys, f"studies.{self.name}.grid.")
        for key in self.keys:
            if key not in given or is_tie(given[key]):
                raise ExperimentError(f"Study {self.name} needs a list of values for grid.{key}.")
        self.grid = Grid({key: given[key] for key in self.keys}, self._check)
        self.angle, self.length, self.p_e = (np.array(self.grid.coordinates[key]) for key in _RatioStudy.keys)
        self.c1 = np.array(self.grid.coordinates.get("c1", []))
        self.cells = [
            RatioCell(self.seed, angle, self.means(angle, length), self.p_e.tolist(), self.c1.tolist() or None)
            for angle, length in product(self.angle.tolist(), self.length.tolist())
        ]

    def _check(self, key: str, value: Tree) -> Value:
        return check(f"grid.{key}", value, self.keys[key])

    def means(self, angle: float, length: float) -> Array:
        raise NotImplementedError


class Selection(_RatioStudy):
    """P(select A) at means spread uniformly on each sphere."""

    keys: ClassVar[dict[str, object]] = {**_RatioStudy.keys, "c1": Annotated[float, Range(1e-6, 1e6)]}
    findings = staticmethod(selection)

    def means(self, angle: float, length: float) -> Array:
        directions = generator(digest(self.seed, "sphere"), 0).standard_normal((POINTS, 3))
        return length * directions / np.linalg.norm(directions, axis=1, keepdims=True)

    def needed(self, target_mcse: float, pilots: Sequence[Tally], replications: int) -> list[int]:
        return [BLOCK * math.ceil(0.25 / target_mcse**2 / BLOCK)] * len(self.cells)

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> xr.Dataset:
        simulated = np.reshape([tally.counts for tally in tallies], (*self.grid.shape, POINTS)) / replications[0]
        means = np.array([[self.means(angle, length) for length in self.length] for angle in self.angle])
        others = self.p_e[:, None, None], self.c1[:, None]
        by_angle = [(row[:, None, None], angle, *others) for row, angle in zip(means, self.angle, strict=True)]
        dims, by_mean = (*self.keys, "point"), ("angle", "length", "point")
        variables = {
            "p_select_a": (dims, simulated),
            "p_select_a_mcse": (dims, rate_mcse(simulated, replications[0])),
            "p_select_a_exact": (dims, np.array(parallel_map(geometry.select_probability, by_angle))),
            "discrepancy_gap": (by_mean, geometry.discrepancy_gap(means, self.angle[:, None, None])),
            "mean": ((*by_mean, "axis"), means),
            "replications": replications[0],
        }
        return xr.Dataset(variables, {**self.grid.coordinates, "point": np.arange(POINTS), "axis": np.arange(3)})


class Calibration(_RatioStudy):
    """c1*, the median of W at the least favourable point."""

    findings = staticmethod(calibration)

    def means(self, angle: float, length: float) -> Array:
        return geometry.bisector(length, angle)[None]

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> xr.Dataset:
        counts = np.reshape([tally.counts for tally in tallies], (*self.grid.shape, BINS))
        median, error = histogram_median(counts, EDGES, lambda binned: np.exp(binned / self.p_e))
        exact = geometry.calibrate(self.length[:, None], self.angle[:, None, None], self.p_e)
        figures = {"c1_star": median, "c1_star_mcse": error, "c1_star_exact": exact}
        variables = {name: (tuple(self.keys), values) for name, values in figures.items()}
        return xr.Dataset({**variables, "replications": replications[0]}, self.grid.coordinates)

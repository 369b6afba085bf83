"""The two studies of the RSS-ratio rule. As in their paper, one noise matrix serves every cell."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from drmst import geometry
from drmst.core.messages import suggest
from drmst.numerics.compiled import Array
from experiments import ExperimentError
from experiments.core.grid import Grid, is_tie
from experiments.core.rates import histogram_quantile, rate_mcse
from experiments.core.streams import digest, generator
from experiments.core.tally import Map, Tally
from experiments.studies.base import Study
from experiments.values import Angle, Freedom, Length, Range, check

if TYPE_CHECKING:
    import xarray as xr

BLOCK = 1000
POINTS = 100  # means on each sphere
# p_e log W is binned in its inverse hyperbolic sine. Medians lie where bins are 0.02 wide.
BINS, REACH = 1024, 8.0
EDGES = np.sinh(np.linspace(-REACH, REACH, BINS + 1))


@lru_cache(maxsize=256)
def _noise(seed: int, p_e: int | None, block: int) -> Array:
    """The normal errors (3, BLOCK), or the chi-square E for one p_e."""
    rng = generator(digest(seed, "ratio rule", p_e), block)
    return rng.standard_normal((3, BLOCK)) if p_e is None else rng.chisquare(p_e, BLOCK)


@dataclass(frozen=True, eq=False)
class _RatioCell:
    """Every mean and p_e at one angle."""

    seed: int
    angle: float
    means: Array
    p_e: list[int]
    c1: list[float] | None  # with none, W is binned instead
    block = BLOCK

    @property
    def key(self) -> str:
        return digest(self.seed, self.angle, self.means.tolist(), self.p_e, self.c1)

    @property
    def size(self) -> float:
        return len(self.means) * len(self.p_e)

    def simulate(self, start: int, stop: int) -> Tally:
        counts = np.zeros((len(self.p_e), len(self.c1) if self.c1 else BINS, len(self.means)), np.int32)
        for row, ratio in self._ratios(start, stop):
            if self.c1:
                counts[row] += [np.count_nonzero(ratio < c1, axis=1) for c1 in self.c1]
            else:
                places = (np.arcsinh(self.p_e[row] * np.log(ratio[0])) + REACH) * (BINS / (2 * REACH))
                counts[row, :, 0] += np.bincount(np.clip(places, 0, BINS - 1).astype(int), minlength=BINS)
        return Tally(counts.ravel())

    def _ratios(self, start: int, stop: int) -> Iterator[tuple[int, Array]]:
        projectors = np.stack(geometry.residual_projectors(np.array([self.angle]), 1, 2))
        shifts = self.means @ projectors
        for block in range(start // BLOCK, -(-stop // BLOCK)):
            used = slice(max(start - block * BLOCK, 0), stop - block * BLOCK)
            noise = _noise(self.seed, None, block)[:, used]
            squares = (2 * shifts) @ noise
            squares += np.square(shifts).sum(-1, keepdims=True)
            squares += np.square(projectors @ noise).sum(1, keepdims=True)
            for row, p_e in enumerate(self.p_e):
                error = _noise(self.seed, p_e, block)[used]
                yield row, (squares[0] + error) / (squares[1] + error)


class _RatioStudy(Study):
    keys: ClassVar[dict[str, Any]] = {"angle": Angle, "length": Length, "p_e": Freedom}

    def __init__(self, name: str, node: Mapping[str, Any], seed: int) -> None:
        super().__init__(name, node, seed)
        given = node["grid"]
        for key in {*given, *self.keys}:
            if key not in self.keys:
                raise ExperimentError(f"Unknown key grid.{key} in study {name}. {suggest(key, self.keys)}")
            if key not in given or is_tie(given[key]):
                raise ExperimentError(f"Study {name} needs a list of values for grid.{key}.")
        self.grid = Grid(
            {key: given[key] for key in self.keys}, lambda key, value: check(f"grid.{key}", value, self.keys[key])
        )
        self.angle, self.length, self.p_e = (np.array(self.grid[key]) for key in ("angle", "length", "p_e"))
        c1 = self.grid["c1"] if "c1" in self.keys else None
        self.cells = [
            _RatioCell(seed, angle, self.means(angle, length), self.grid["p_e"], c1)
            for angle in self.grid["angle"]
            for length in self.grid["length"]
        ]

    def means(self, angle: float, length: float) -> Array:
        raise NotImplementedError

    def describe(self, cell: int) -> str:
        return f"angle={self.angle[cell // len(self.length)]:g} length={self.length[cell % len(self.length)]:g}"


class Selection(_RatioStudy):
    """P(select A) at means spread uniformly on each sphere."""

    keys: ClassVar[dict[str, Any]] = {**_RatioStudy.keys, "c1": Annotated[float, Range(1e-6, 1e6)]}

    def means(self, angle: float, length: float) -> Array:
        directions = generator(digest(self.seed, "sphere"), 0).standard_normal((POINTS, 3))
        return length * directions / np.linalg.norm(directions, axis=1, keepdims=True)

    def needed(self, target_mcse: float, pilots: Sequence[Tally], replications: int) -> list[int]:
        return [BLOCK * math.ceil(0.25 / target_mcse**2 / BLOCK)] * len(self.cells)

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> "xr.Dataset":
        import xarray as xr

        simulated = np.reshape([tally.counts for tally in tallies], (*self.grid.shape, POINTS)) / replications[0]
        means = np.array([[self.means(angle, length) for length in self.length] for angle in self.angle])
        others = self.p_e[:, None, None], np.array(self.grid["c1"])[:, None]
        by_angle = [(row[:, None, None], angle, *others) for row, angle in zip(means, self.angle, strict=True)]
        dims = (*self.keys, "point")
        return xr.Dataset(
            {
                "p_select_a": (dims, simulated),
                "p_select_a_mcse": (dims, rate_mcse(simulated, replications[0])),
                "p_select_a_exact": (dims, np.array(parallel_map(geometry.select_probability, by_angle))),
                "discrepancy_gap": (
                    ("angle", "length", "point"),
                    geometry.discrepancy_gap(means, self.angle[:, None, None]),
                ),
                "mean": (("angle", "length", "point", "axis"), means),
                "replications": replications[0],
            },
            {**self.grid.coordinates, "point": np.arange(POINTS), "axis": np.arange(3)},
        )


class Calibration(_RatioStudy):
    """c1*, the median of W at the least favourable point."""

    def means(self, angle: float, length: float) -> Array:
        return geometry.bisector(length, angle)[None]

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> "xr.Dataset":
        import xarray as xr

        counts, total = np.reshape([tally.counts for tally in tallies], (*self.grid.shape, BINS)), replications[0]
        # The order statistics two binomial standard errors either side of the middle span four of the median's.
        ranks = total / 2 + np.sqrt(total) * np.array([-1, 0, 1])
        low, median, high = (np.exp(histogram_quantile(counts, EDGES, rank) / self.p_e) for rank in ranks)
        exact = geometry.calibrate(self.length[:, None], self.angle[:, None, None], self.p_e)
        figures = {"c1_star": median, "c1_star_mcse": (high - low) / 4, "c1_star_exact": exact}
        variables = {name: (tuple(self.keys), values) for name, values in figures.items()}
        return xr.Dataset({**variables, "replications": total}, self.grid.coordinates)

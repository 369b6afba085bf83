"""What every study provides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import xarray as xr

from experiments.core.grid import Grid
from experiments.core.streams import digest
from experiments.core.tally import Cell, Map, Tally
from experiments.reporting.report import Findings


@dataclass(eq=False)
class Study:
    """One grid and one dataset. `node` is its resolved config."""

    name: str
    node: Mapping[str, Any]
    seed: int
    grid: Grid = field(init=False)
    cells: Sequence[Cell] = field(init=False)

    findings: ClassVar["staticmethod[[xr.Dataset], Findings]"]  # of a stored dataset, with no plug-in loaded
    has_models: ClassVar[bool] = False  # it takes a DGP, a pair, methods, figures and the sweep's shared grid
    can_replay: ClassVar[bool] = False

    def __post_init__(self) -> None:
        """Check `node`, and set `grid` and `cells`."""

    def points(self) -> list[str]:
        """A name for each grid point. A run extends another if it has all of that one's points."""
        return [digest(settings) for settings in self.grid]

    def replay(self, cell: int, replication: int) -> None:
        """Print all about one replication, if the kind `can_replay`."""

    def rehearse(self) -> None:
        """Refuse, before any work, what would spoil the results or keep them from being stored."""

    def pilot(self) -> Sequence[Cell]:
        """Cells on streams of their own, from which `needed` judges how many replications to run."""
        return []

    def needed(self, target_mcse: float, pilots: Sequence[Tally], replications: int) -> list[int] | None:
        """Replications for each cell, or None if the study keeps the fixed number."""
        return None

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> xr.Dataset:
        raise NotImplementedError

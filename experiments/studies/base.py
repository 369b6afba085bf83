"""What every study provides."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from experiments.core.grid import Grid
from experiments.core.streams import digest
from experiments.core.tally import Cell, Map, Tally

if TYPE_CHECKING:
    import xarray as xr


class Study:
    """One grid and one dataset. `node` is its resolved config."""

    grid: Grid
    cells: Sequence[Cell]

    def __init__(self, name: str, node: Mapping[str, Any], seed: int) -> None:
        self.name, self.node, self.seed = name, node, seed

    def points(self) -> list[str]:
        """A name for each grid point. A run extends another if it has all of that one's points."""
        return [digest(settings) for settings in self.grid]

    def describe(self, cell: int) -> str:
        return self.grid.describe(cell)

    def rehearse(self) -> None:
        """Refuse, before any work, what would spoil the results or keep them from being stored."""

    def pilot(self) -> Sequence[Cell]:
        """Cells on streams of their own, from which `needed` judges how many replications to run."""
        return []

    def needed(self, target_mcse: float, pilots: Sequence[Tally], replications: int) -> list[int] | None:
        """Replications for each cell, or None if the study keeps the fixed number."""
        return None

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> "xr.Dataset":
        raise NotImplementedError

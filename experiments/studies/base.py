"""What the runner needs of a study. Cells travel to workers, so their modules import little."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from drmst.numerics.compiled import Array
from experiments.grid import Grid
from experiments.streams import digest

if TYPE_CHECKING:
    import xarray as xr

Map = Callable[[Callable[..., Any], Iterable[tuple]], list[Any]]  # in parallel and in order


class Tally(NamedTuple):
    """Counts add up over replications exactly, so neither the order of work nor its division matters."""

    counts: Array
    failure: tuple[int, str] | None = None  # the first replication that failed, and why

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.counts + other.counts, min(filter(None, (self.failure, other.failure)), default=None))


class AllFailed(Exception):
    """Every one of a cell's first replications failed."""


class Cell(Protocol):
    @property
    def key(self) -> str:
        """Equal keys mean equal counts, given the same code."""

    @property
    def size(self) -> float:
        """Grows with the cost of a replication."""

    @property
    def block(self) -> int:
        """Work is best cut at multiples of this many replications."""

    def simulate(self, start: int, stop: int) -> Tally: ...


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

    def pilot(self) -> Sequence[Cell]:
        """Cells on streams of their own, from which `needed` judges how many replications to run."""
        return []

    def needed(self, target_mcse: float, pilots: Sequence[Tally], replications: int) -> list[int] | None:
        """Replications for each cell, or None if the study keeps the fixed number."""
        return None

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> "xr.Dataset":
        raise NotImplementedError

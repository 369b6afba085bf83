"""What the runner, the store and the studies exchange: cells to simulate, and their counts."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

from drmst.numerics.compiled import Array
from experiments import ExperimentError

FIRST_REPLICATIONS = 100  # a run stops if this many at the start of a cell all fail
Map = Callable[[Callable[..., Any], Iterable[tuple]], list[Any]]  # in parallel and in order


class Tally(NamedTuple):
    """Counts add up over replications exactly, so neither the order of work nor its division matters."""

    counts: Array
    failure: tuple[int, str] | None = None  # the first replication that failed, and why

    def plus(self, other: "Tally") -> "Tally":
        return Tally(self.counts + other.counts, min(filter(None, (self.failure, other.failure)), default=None))


class AllFailed(ExperimentError):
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

"""One cell of an error-rate study: draw, fit once, then run every method and penalty on those fits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from drmst.core.fit import Fit
from drmst.core.status import EXPLANATIONS, NotBatchable, Status
from drmst.inference.contrast import Contrast
from drmst.inference.linking import make_contrast
from drmst.inference.outcome import Method
from drmst.inference.penalties import PENALTIES, Penalty
from drmst.results.comparison import Comparison, evaluate
from experiments.core.streams import digest, generator
from experiments.core.tally import FIRST_REPLICATIONS, AllFailed, Tally
from experiments.dgps.base import CLUSTER, Data, Process
from experiments.plugins.designs import Pair
from experiments.plugins.randomness import StrayRandomness, repeatable
from experiments.studies.error_rates.counts import add_counts, empty_counts, layout

TILE_VALUES = 400_000  # numbers drawn for one batch of fits; tuned for speed, and no result depends on it
TILE_REPLICATIONS = 2000
UNDECLARED = "undeclared"  # the test_tau of a caller who says nothing about the rows


class Variant(NamedTuple):
    name: str  # of the method
    method: str | Method
    penalty: Penalty


@dataclass(frozen=True, eq=False)
class ErrorCell:
    process: Process
    pair: Pair
    tau: int | str
    variants: tuple[Variant, ...]
    alphas: tuple[float, ...]
    stream: str
    analysis: str  # a digest of the pair, the variants and the levels
    label: str  # its study and its place, for errors
    watched: bool = False  # the DGP is a user's, and may draw from elsewhere than its generator

    @cached_property
    def key(self) -> str:
        return digest(self.stream, self.analysis, self.tau)

    @property
    def size(self) -> float:
        return self.process.n * self.process.width

    @property
    def block(self) -> int:
        return self.process.block

    def data(self, start: int, stop: int) -> Data:
        """Whole blocks are drawn, so a replication's data do not depend on which others are asked for."""
        if self.watched:
            return repeatable(lambda: self._draw(start, stop), suspect=start == 0)
        return self._draw(start, stop)

    def _draw(self, start: int, stop: int) -> Data:
        size = self.block
        first = start // size
        parts = [self.process.draw(generator(self.stream, block), size) for block in range(first, -(-stop // size))]
        used = slice(start - first * size, stop - first * size)
        return {
            name: (np.concatenate([part[name] for part in parts]) if len(parts) > 1 else column)[used]
            for name, column in parts[0].items()
        }

    def contrast(self, data: Data, fits: Iterable[Fit]) -> Contrast:
        """With all that the test is told about the rows. Clusters take the place of tau."""
        a, b = map(self._dated, fits)
        return make_contrast(a, b, None if self.tau == UNDECLARED or CLUSTER in data else self.tau)

    def _dated(self, fit: Fit) -> Fit:
        if (index := self.process.index) is None:
            return fit
        index = index if fit.index is None else index[fit.index]
        return replace(fit, rows=replace(fit.rows, index=index, time_series=True))

    def compare(self, contrast: Contrast, variant: Variant) -> Comparison:
        named = PENALTIES.get(variant.penalty) if isinstance(variant.penalty, str) else None
        penalty = "auto" if named and named.waived_for_plain_losses and not contrast.has_scores else variant.penalty
        return evaluate(contrast, variant.method, penalty, self.alphas[0])

    def simulate(self, start: int, stop: int) -> Tally:
        counter = _Counter(self)
        # The small matrices of a replication take memory too, which matters when rows are few.
        tile = min(TILE_VALUES / (self.size + self.process.width**2), TILE_REPLICATIONS)
        with np.errstate(all="ignore"):
            for first, last in self.spans(start, stop, tile):
                counter.draw_and_count(first, last)
                if start == 0 and (last >= FIRST_REPLICATIONS or last == stop) and not counter.successes.all():
                    variant = int(counter.successes.argmin())
                    whose = f" (method {self.variants[variant].name})" if counter.successes.any() else ""
                    raise AllFailed(
                        f"All of the first {last} replications failed in {self.label}. "
                        f"The first error: {counter.failures[variant][1]}{whose}"
                    )
        return Tally(counter.counts.ravel(), min(counter.failures.values(), default=None))

    def spans(self, start: int, stop: int, size: float) -> Iterator[tuple[int, int]]:
        """Of about `size` replications each, cut between blocks."""
        step = self.block * max(int(size / self.block), 1)
        for first in range(start - start % self.block, stop, step):
            yield max(first, start), min(first + step, stop)


class _Counter:
    """Counts a tile. If users' code raises, the tile is split until the exception is pinned to its replications."""

    def __init__(self, cell: ErrorCell) -> None:
        self.cell, self.counts = cell, empty_counts(len(cell.variants), len(cell.alphas))
        self.statuses = self.counts[:, layout(len(cell.alphas))["statuses"]]  # views, which follow the counts
        self.successes = self.statuses[:, Status.OK]
        self.failures: dict[int, tuple[int, str]] = {}  # the first for each variant

    def draw_and_count(self, start: int, stop: int) -> None:
        everyone, size = list(range(len(self.counts))), self.cell.block
        try:
            data = self.cell.data(start, stop)
        except Exception as error:
            if start // size == (stop - 1) // size:
                self._record(error, everyone, start, stop)
                return
            for first, last in self.cell.spans(start, stop, (stop - start) / 8):
                self.draw_and_count(first, last)
        else:
            self._count(data, everyone, start, stop)

    def _count(self, data: Data, variants: list[int], start: int, stop: int) -> None:
        errors: dict[int, Exception] = {}
        try:
            contrast = self.cell.contrast(data, self.cell.pair.fits(data))
        except Exception as error:
            errors = dict.fromkeys(variants, error)
        for v in [] if errors else variants:
            try:
                result = self.cell.compare(contrast, self.cell.variants[v])
            except Exception as error:
                errors[v] = error
                continue
            add_counts(self.counts[v], result, self.cell.alphas)
            if result.status.any():
                first = int(np.flatnonzero(result.status)[0])
                status = Status(result.status[first])
                self._note(v, start + first, f"{status.name.lower()}: {EXPLANATIONS[status]}")
        if stop - start == 1:
            for v, raised in errors.items():
                self._record(raised, [v], start, stop)
        elif errors:
            # Splitting repeats work, so once the tile is small its replications go one by one.
            singly = stop - start <= 32 or any(isinstance(raised, NotBatchable) for raised in errors.values())
            step = 1 if singly else (stop - start + 7) // 8
            for first in range(start, stop, step):
                part = {name: column[first - start : first - start + step] for name, column in data.items()}
                self._count(part, list(errors), first, min(first + step, stop))

    def _record(self, error: Exception, variants: list[int], start: int, stop: int) -> None:
        if isinstance(error, MemoryError | StrayRandomness):  # no property of the replication
            raise error
        self.statuses[variants, Status.ERROR] += stop - start
        for v in variants:
            self._note(v, start, f"{type(error).__name__}: {error}"[:500].encode(errors="backslashreplace").decode())

    def _note(self, variant: int, replication: int, message: str) -> None:
        self.failures[variant] = min(self.failures.get(variant, (replication, message)), (replication, message))

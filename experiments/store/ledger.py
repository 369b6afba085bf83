"""Which replications of each cell are done, and their counts, kept in checkpoints as they arrive."""

import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from experiments.core.streams import digest
from experiments.core.tally import Tally
from experiments.store.files import write_whole

Span = tuple[int, int]  # replications from the first up to, and without, the second


class Piece(NamedTuple):
    key: str
    span: Span
    tally: Tally


class Ledger:
    """Memory holds one tally a cell, however many replications there are.

    Checkpoints are stamped with the `code` that made them. With no `folder`, nothing is saved.
    """

    def __init__(self, folder: Path | None = None, code: str = "") -> None:
        self._folder, self._code = folder, code
        self.tallies: dict[str, Tally] = {}
        self._spans: dict[str, list[Span]] = {}
        self._files: set[Path] = set()
        self.damaged: set[Path] = set()

    def load(self, wanted: dict[str, int]) -> None:
        """Take up saved work that lies within the replications wanted of each cell."""
        # A merged file sorts first, so any pieces that outlived their merging are seen to be repeats.
        for path in sorted(self._folder.glob("*.npz")) if self._folder else ():
            self._files.add(path)
            try:
                pieces = self._read(path)
            except Exception:  # damage takes many forms, and the archive's checksums catch the quiet ones
                self.damaged.add(path)
                continue
            for piece in pieces:
                gaps = self.missing(piece.key, wanted.get(piece.key, 0))
                if any(first <= piece.span[0] and piece.span[1] <= last for first, last in gaps):
                    self._add(piece)

    def record(self, pieces: list[Piece]) -> None:
        self._write(f"part-{digest([piece[:2] for piece in pieces])}", pieces)
        for piece in pieces:
            self._add(piece)

    def missing(self, key: str, replications: int) -> list[Span]:
        edges = [0, *(end for span in self._spans.get(key, ()) for end in span), replications]
        return [(first, last) for first, last in zip(edges[::2], edges[1::2], strict=True) if first < last]

    def merge_files(self) -> None:
        """Replace the checkpoints of a finished run by one file."""
        pieces = [Piece(key, span, self.tallies[key]) for key, (span,) in sorted(self._spans.items())]
        earlier, self._files = self._files, set()
        self._write("merged", pieces)
        for path in earlier - self._files:
            path.unlink(missing_ok=True)

    def _add(self, piece: Piece) -> None:
        key, span, tally = piece
        # A sum is a new array, so the file that a piece was cut from is not kept in memory.
        self.tallies[key] = tally.plus(self.tallies.get(key) or Tally(np.zeros_like(tally.counts)))
        self._spans[key] = list(_joined([*self._spans.get(key, ()), span]))

    def _write(self, name: str, pieces: list[Piece]) -> None:
        if self._folder is None:
            return
        index = [[piece.key, piece.span, len(piece.tally.counts), piece.tally.failure] for piece in pieces]
        counts, buffer = np.concatenate([piece.tally.counts for piece in pieces]), io.BytesIO()
        np.savez(buffer, index=np.frombuffer(json.dumps([self._code, index]).encode(), np.uint8), counts=counts)
        write_whole(path := self._folder / f"{name}.npz", buffer.getbuffer())
        self._files.add(path)

    def _read(self, path: Path) -> list[Piece]:
        with path.open("rb") as file, np.load(file) as archive:
            if archive.zip.testzip() is not None:
                raise ValueError("a checksum is wrong")
            (code, index), counts = json.loads(archive["index"].tobytes()), archive["counts"]
        parts = np.split(counts, np.cumsum([size for _, _, size, _ in index]))
        return [
            Piece(key, tuple(span), Tally(part, failure and tuple(failure)))
            for (key, span, _, failure), part in zip(index, parts, strict=False)
            if code == self._code
        ]


def _joined(spans: Iterable[Span]) -> Iterator[Span]:
    (first, last), *later = sorted(spans)
    for start, stop in later:
        if start > last:
            yield first, last
            first = start
        last = stop
    yield first, last

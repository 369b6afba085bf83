"""Which replications of each cell are done, and their counts, kept in checkpoints as they arrive."""

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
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


@dataclass
class _Entry:
    tally: Tally
    spans: list[Span] = field(default_factory=list)


class Ledger:
    """Memory holds one tally a cell, however many replications there are.

    Checkpoints are stamped with the `code` that made them. With no `folder`, nothing is saved.
    """

    def __init__(self, folder: Path | None = None, code: str = "") -> None:
        self._folder, self._code = folder, code
        self._entries: dict[str, _Entry] = {}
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
                if any(
                    first <= piece.span[0] and piece.span[1] <= last
                    for first, last in self.missing(piece.key, wanted.get(piece.key, 0))
                ):
                    self._add(piece)

    def record(self, pieces: list[Piece]) -> None:
        self._write(f"part-{digest([piece[:2] for piece in pieces])}", pieces)
        for piece in pieces:
            self._add(piece)

    def missing(self, key: str, replications: int) -> list[Span]:
        done = self._entries[key].spans if key in self._entries else []
        edges = [0, *(end for span in done for end in span), replications]
        return [(first, last) for first, last in zip(edges[::2], edges[1::2], strict=True) if first < last]

    def tally(self, key: str) -> Tally:
        return self._entries[key].tally

    def merge_files(self) -> None:
        """Replace the checkpoints of a finished run by one file."""
        pieces = [Piece(key, entry.spans[0], entry.tally) for key, entry in sorted(self._entries.items())]
        assert all(len(entry.spans) == 1 for entry in self._entries.values())
        earlier, self._files = self._files, set()
        self._write("merged", pieces)
        for path in earlier - self._files:
            path.unlink(missing_ok=True)

    def _add(self, piece: Piece) -> None:
        if (entry := self._entries.get(piece.key)) is None:
            self._entries[piece.key] = _Entry(piece.tally._replace(counts=piece.tally.counts.copy()), [piece.span])
        else:
            entry.tally, entry.spans = entry.tally.plus(piece.tally), list(_joined([*entry.spans, piece.span]))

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

"""A path into the bytes of one data file, or a true account of why it has none to give."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO

from drmst.core.status import ComparisonError

MAX_BYTES = 8 * 2**30
# A packed file may grow this many times, or to this size, so that one that explodes is refused early.
MAX_GROWTH, ALWAYS_UNPACKED = 100, 2**28
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "zstandard"}  # and the module that opens each
PACKED = (".zip", ".tar", *COMPRESSIONS)
FOREIGN = {
    "an SPSS file": ".sav .zsav .por",
    "a SAS file": ".sas7bdat .xpt",
    "an R data file": ".rds .rda .rdata",
    "a MATLAB file": ".mat",
    "an Arrow file": ".feather .arrow",
    "an HDF5 or netCDF file": ".h5 .hdf5 .nc",
    "a file of Python objects": ".pkl .pickle .npy .npz",
    "a JSON file": ".json .jsonl .ndjson",
    "a database": ".db .sqlite .mdb .accdb .dbf",
    "a Numbers spreadsheet": ".numbers",
    "a document": ".pdf .doc .docx .html .htm .xml",
    "a kind of archive": ".7z .rar .tgz",
}


def ending(path: Path) -> str:
    """The ending that names the format: .csv for data.csv.gz."""
    while path.suffix.lower() in PACKED:
        path = path.with_suffix("")
    return path.suffix.lower()


def load(path: Path) -> bytes:
    """The content, unpacked if the ending names a compression."""
    _refuse_other_than_data_files(path)
    size = path.stat().st_size
    if not size:
        raise ComparisonError(f"{path} is empty.")
    _refuse_size(path, size)
    if path.suffix.lower() not in PACKED:
        content = path.read_bytes()
    else:
        limit, unpacked = min(MAX_BYTES, max(ALWAYS_UNPACKED, MAX_GROWTH * size)), io.BytesIO()
        with _unpacking(path) as packed:
            while unpacked.write(packed.read(2**22)):
                if unpacked.tell() > limit:
                    raise ComparisonError(
                        f"{path} unpacks to over {limit >> 20:,} MB, the limit for a packed file of its size. "
                        f"Unpack it first; a plain file may have {MAX_BYTES >> 30} GB."
                    )
        content = unpacked.getvalue()
    if content.startswith(b"PK\3\4"):  # a workbook is an archive too
        _refuse_size(path, sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    return content


@contextmanager
def _unpacking(path: Path) -> Iterator[IO[bytes]]:
    if ".tar" in (path.suffix.lower(), path.with_suffix("").suffix.lower()):
        with tarfile.open(path) as tar:
            yield tar.extractfile(_only(tar.getnames(), path)) or io.BytesIO()
    elif path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive, archive.open(_only(archive.namelist(), path)) as member:
            yield member
    else:
        with import_module(COMPRESSIONS[path.suffix.lower()]).open(path, "rb") as stream:
            yield stream


def _only(names: list[str], path: Path) -> str:
    if len(names) != 1:
        raise ComparisonError(f"{path} holds {len(names):,} files, not one. Unpack it, and name the data file.")
    return names[0]


def _refuse_other_than_data_files(path: Path) -> None:
    if path.is_dir():
        raise ComparisonError(f"{path} is a folder. Name one data file.")
    if not path.is_file():
        if path.exists() or str(path) in ("-", "/dev/stdin"):
            raise ComparisonError(
                f"drmst does not read standard input, a pipe or a device ({path}). Save the data to a file and name it."
            )
        raise ComparisonError(f"There is no file {path}.")
    for kind, endings in FOREIGN.items():
        if ending(path) in endings.split():
            raise ComparisonError(
                f"By its ending {ending(path)}, {path} is {kind} that drmst does not read. "
                "Save the data as CSV, .xlsx, Stata or Parquet."
            )


def _refuse_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise ComparisonError(f"{path} is over the limit of {MAX_BYTES >> 30} GB. Save only the columns that you need.")

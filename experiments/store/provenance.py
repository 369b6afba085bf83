"""What code made a result."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

import drmst
import experiments
from experiments.core.streams import digest

FORMAT_VERSION = 1


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba")}
    return {"drmst": drmst.__version__, "python": platform.python_version(), **libraries}


@cache
def own_code() -> str:
    """A digest of both packages and of the libraries that do their arithmetic."""
    files = [path for package in (drmst, experiments) for path in sorted(Path(package.__path__[0]).rglob("*.py"))]
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in files], {**versions(), "python": None})

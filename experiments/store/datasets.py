"""Results as netCDF files."""

import json
from pathlib import Path
from typing import Any

import xarray as xr

from experiments import ExperimentError
from experiments.store.files import write_whole
from experiments.store.provenance import FORMAT_VERSION, versions


def save(dataset: xr.Dataset, folder: Path, study: str, config: dict[str, Any], code: str, command: str) -> None:
    """Attributes are text or small integers, which every netCDF reader keeps."""
    dataset.attrs = {
        "format_version": FORMAT_VERSION,
        "study": study,
        "kind": config["studies"][study]["kind"],
        "seed": str(config["seed"]),
        "config": json.dumps(config),
        "versions": json.dumps(versions()),
        "code": code,
        "command": command,
    }
    write_whole(folder / f"{study}.nc", dataset.to_netcdf(engine="scipy"))


def load(folder: Path) -> dict[str, xr.Dataset]:
    """Every study in a folder, in the order of its sweep."""
    found = {path.stem: _load(path) for path in sorted(folder.glob("*.nc"))}
    if not found:
        raise ExperimentError(f"{folder} holds no results (.nc files). Name the folder that a finished run printed.")
    order = list(config_of(next(iter(found.values())))["studies"])
    return {name: found[name] for name in dict.fromkeys([*order, *found]) if name in found}


def _load(path: Path) -> xr.Dataset:
    try:
        dataset = xr.load_dataset(path, engine="scipy")
        stored = int(dataset.attrs["format_version"])
    except (OSError, ValueError, TypeError, KeyError, IndexError):
        raise ExperimentError(f"{path} is damaged or is not a result. Run its study again to rebuild it.") from None
    if stored > FORMAT_VERSION:
        raise ExperimentError(
            f"{path} has format version {stored}, and this release reads up to {FORMAT_VERSION}. Upgrade drmst."
        )
    return dataset


def config_of(dataset: xr.Dataset) -> dict[str, Any]:
    return json.loads(dataset.attrs["config"])


def node_of(dataset: xr.Dataset) -> dict[str, Any]:
    """The config of the dataset's own study."""
    return config_of(dataset)["studies"][dataset.attrs["study"]]

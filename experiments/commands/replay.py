import traceback
from argparse import Namespace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import yaml

from drmst.core.messages import look_up, suggest
from drmst.core.status import ComparisonError
from drmst.inference.linking import make_contrast
from drmst.results.refusals import refuse_failure
from experiments import ExperimentError
from experiments.config.catalogue import as_typed
from experiments.plugins.analyses import one_replication
from experiments.runner.plan import Plan
from experiments.runner.worker import computing
from experiments.store.folder import read_manifest
from experiments.studies.error_rates.cell import ErrorCell
from experiments.studies.error_rates.study import ErrorRates
from experiments.values import Range, check

USAGE = "python -m experiments replay FOLDER [study=NAME] KEY=VALUE ... replication=INDEX"


def main(arguments: Namespace) -> int:
    folders = [word for word in arguments.settings if "=" not in word or Path(word).is_dir()]
    chosen = dict(
        as_typed(word).removeprefix("grid.").split("=", 1) for word in arguments.settings if word not in folders
    )
    if len(folders) != 1 or "replication" not in chosen:
        raise ExperimentError(f"Name a folder and a replication, counted from 0: {USAGE}")
    folder = Path(folders[0])
    manifest = read_manifest(folder)
    plan = Plan(yaml.safe_load((folder / "config.yaml").read_text()), arguments.config_dir)
    studies = {study.name: study for study in plan.studies if isinstance(study, ErrorRates)}
    if not studies:
        raise ExperimentError(f"{folder} has no error-rate study, so it has no comparisons to replay.")
    study = look_up(studies, chosen.pop("study", next(iter(studies)) if len(studies) == 1 else ""), "study")
    last = plan.config["replications"] - 1 if plan.config["target_mcse"] is None else 2**31
    replication = check("replication", chosen.pop("replication"), Annotated[int, Range(0, last)])
    place = _find_cell(study, chosen)
    print(f"Replication {replication} of study {study.name}, at {study.describe(place)}")
    if plan.code != manifest["code"]:
        print("The code or a plug-in has changed since that run, so this may not be what it computed.")
    with computing():
        try:
            _show(study.cells[place], replication)
        except Exception:  # seeing where a plug-in raised is the point of replaying it
            print(f"\nIt raises:\n{traceback.format_exc()}")
    return 0


def _find_cell(study: ErrorRates, chosen: dict[str, Any]) -> int:
    axes = study.grid.coordinates
    for key in chosen:
        look_up(axes, key, "grid key")
    places = []
    for key, labels in axes.items():
        if key not in chosen and len(labels) > 1:
            raise ExperimentError(f"Say which {key}, as in {key}={labels[0]}. {USAGE}")
        value = chosen.get(key, labels[0])
        if str(value) in (spelt := list(map(str, labels))):
            places.append(spelt.index(str(value)))
        elif not isinstance(labels[0], str) and np.isclose(labels, number := check(key, value, float), 1e-5, 0).any():
            places.append(int(np.abs(np.subtract(labels, number)).argmin()))
        else:
            raise ExperimentError(f"The run has no {key}={value}. {suggest(value, labels)}")
    return int(np.ravel_multi_index(places, study.grid.shape))


def _show(cell: ErrorCell, replication: int) -> None:
    data = cell.data(replication, replication + 1)
    a, b = (one_replication(fit, 0) for fit in cell.pair.fits(data))
    contrast = make_contrast(a, b, cell.tau)
    for variant in cell.variants:
        result = cell.compare(contrast, variant)
        try:
            refuse_failure(result)
            print(f"\n{result.summary()}")
        except ComparisonError as error:
            print(f"\nIt fails under {result.method}: {error}")

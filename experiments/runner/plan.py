"""A resolved config made ready to run: its studies, their cost, and the code that they depend on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from experiments import ExperimentError
from experiments.core.streams import digest
from experiments.core.tally import AllFailed, Cell
from experiments.plugins.loading import add_to_path, is_plugin, send_with_tasks
from experiments.runner.backends import Pool
from experiments.runner.execute import execute
from experiments.runner.schedule import Job, measure_costs
from experiments.runner.worker import computing
from experiments.store.ledger import Ledger
from experiments.store.provenance import FORMAT_VERSION, own_code
from experiments.studies import KINDS
from experiments.studies.base import Study

PILOT_REPLICATIONS = 2000


@dataclass
class Plan:
    config: dict[str, Any]
    folders: Sequence[Path] = ()

    def __post_init__(self) -> None:
        self.folders = [folder.resolve() for folder in self.folders]
        add_to_path(self.folders)
        self.studies = [
            KINDS[node["kind"]](name, node, self.config["seed"]) for name, node in self.config["studies"].items()
        ]

    @cached_property
    def costs(self) -> dict[str, list[float]]:
        with computing():
            for study in self.studies:
                study.rehearse()
        try:
            return {study.name: measure_costs(study.cells) for study in self.studies}
        except AllFailed as failure:
            places = (
                (study, place)
                for study in self.studies
                for place, cell in enumerate(study.cells)
                if cell.key == failure.key
            )
            raise ExperimentError(failure.explain(_Label(*next(places)))) from None

    @cached_property
    def code(self) -> str:
        """A digest of our code and the user's, which from then on travels with each task."""
        targets = [name for name in _targets(self.config) if is_plugin(name)]
        if not targets:
            return own_code()
        _ = self.costs  # running the plug-ins brings in whatever they import on the way
        return digest(own_code(), send_with_tasks(targets))

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "code": self.code,
            **{key: self.config[key] for key in ("seed", "replications", "target_mcse")},
            "studies": {study.name: study.points() for study in self.studies},
        }

    @property
    def default_folder(self) -> Path:
        return Path("results") / f"{self.config['name']}-{digest(self.config, self.code)[:10]}"

    def as_yaml(self) -> str:
        return yaml.safe_dump(self.config, sort_keys=False, default_flow_style=None)

    def jobs(self, replications: dict[str, list[int]] | None = None) -> list[Job]:
        counts = replications or {
            study.name: [self.config["replications"]] * len(study.cells) for study in self.studies
        }
        return [job for study in self.studies for job in self._jobs(study, study.cells, counts[study.name])]

    def pilot_jobs(self) -> list[Job]:
        if self.config["target_mcse"] is None:
            return []
        pilots = [(study, study.pilot()) for study in self.studies]
        return [job for study, cells in pilots for job in self._jobs(study, cells, [PILOT_REPLICATIONS] * len(cells))]

    def replications(self, ledger: Ledger, pool: Pool) -> dict[str, list[int]]:
        """For each cell of each study: the fixed number, or what a pilot shows that `target_mcse` needs."""
        pilots, target, counts = self.pilot_jobs(), self.config["target_mcse"], {}
        if pilots:
            ledger.load({job.cell.key: job.replications for job in pilots})
            execute(pilots, ledger, pool, "Pilot")
        for study in self.studies:
            needed = target and study.needed(
                target, [ledger.tally(cell.key) for cell in study.pilot()], PILOT_REPLICATIONS
            )
            counts[study.name] = needed or [self.config["replications"]] * len(study.cells)
        return counts

    def _jobs(self, study: Study, cells: Sequence[Cell], replications: list[int]) -> list[Job]:
        parts = zip(cells, replications, self.costs[study.name], strict=False)
        return [Job(cell, count, cost, _Label(study, place)) for place, (cell, count, cost) in enumerate(parts)]


@dataclass
class _Label:
    """Spelt out only if an error needs it."""

    study: Study
    cell: int

    def __str__(self) -> str:
        return f"study {self.study.name}, at {self.study.describe(self.cell)}"


def _targets(node: Any) -> set[str]:
    if isinstance(node, dict):
        return {node[key] for key in ("_target_", "risk_gap") if isinstance(node.get(key), str)}.union(
            *map(_targets, node.values())
        )
    return set().union(*map(_targets, node)) if isinstance(node, list) else set()

"""Error rates of model selection tests, over a grid of DGP settings."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from drmst.core.messages import look_up, suggest
from drmst.inference.methods import METHODS, takes_penalty
from drmst.inference.penalties import PENALTIES
from experiments import ExperimentError
from experiments.core.grid import Grid, as_list, distinct
from experiments.core.rates import wilson
from experiments.core.streams import BLOCK_MULTIPLE, digest
from experiments.core.tally import Map, Tally
from experiments.plugins.analyses import OwnPenalty, own_method
from experiments.plugins.designs import Source, make_pair
from experiments.plugins.loading import build, is_plugin
from experiments.plugins.randomness import StrayRandomness, check_draws
from experiments.studies.base import Study
from experiments.studies.error_rates.cell import ErrorCell, Variant
from experiments.studies.error_rates.counts import GROUPS, empty_counts, layout
from experiments.studies.error_rates.risk import Gap, estimate_gap, solve, solve_offset
from experiments.values import Lags, Level, check

if TYPE_CHECKING:
    import xarray as xr

REHEARSED_CELLS = 500  # the most in which a user's DGP is tried before the run
RESERVED = {
    *GROUPS,
    *GROUPS.values(),
    "method",
    "penalty",
    "cause",
    "failures",
    "power",
    "replications",
    "risk_gap",
    "truth",
}


class ErrorRates(Study):
    cells: Sequence[ErrorCell]

    def __init__(self, name: str, node: Mapping[str, Any], seed: int) -> None:
        super().__init__(name, node, seed)
        self.source = Source(node["dgp"])
        self.pairs = {label: make_pair(pair) for label, pair in node["pairs"].items()}
        self.alphas = tuple(distinct("alpha", [check("alpha", level, Level) for level in as_list(node["alpha"])]))
        methods, penalties = (
            _choices(node["methods"], "method", METHODS),
            _choices(node["penalties"], "penalty", PENALTIES),
        )
        self.methods, self.penalties = list(methods), list(penalties)
        # A method that takes no penalty is run once, and its counts serve for every penalty.
        wanted = [_variant(method, penalty) for method in methods.values() for penalty in penalties.values()]
        self.variants = tuple(dict.fromkeys(wanted))
        self.variant_places = np.reshape([self.variants.index(variant) for variant in wanted], (len(methods), -1))
        self.grid = Grid(node["grid"], self._check, len(wanted))
        if clash := RESERVED & set(self.grid.axes):
            raise ExperimentError(f"The results have their own {clash.pop()!r}. Rename that argument of the DGP.")
        if self.source.gap and len({settings.get("pair") for settings in self.grid}) > 1:
            raise ExperimentError("dgp.risk_gap is the gap of one pair. Give each pair a study of its own.")
        self._held = {key: self.source.check(key, value, "solve_at") for key, value in node["solve_at"].items()}
        self._solve = cache(self._solve_uncached)
        self._analysis = cache(
            lambda pair, tau: digest(node["pairs"][pair], tau, node["methods"], node["penalties"], self.alphas)
        )
        self.settings = [self._resolve(settings) for settings in self.grid]
        self.cells = [self._cell(settings) for settings in self.settings]
        self._known_gaps = [cell.process.risk_gap(cell.pair.models) for cell in self.cells]

    def points(self) -> list[str]:
        return [cell.key for cell in self.cells]

    def rehearse(self) -> None:
        from experiments.store.datasets import as_netcdf
        from experiments.studies.error_rates.dataset import error_dataset

        count = len(self.cells)
        nothing = Tally(empty_counts(len(self.variants), len(self.alphas)).ravel())
        try:
            as_netcdf(error_dataset(self, [nothing] * count, [1] * count, [Gap(0.0)] * count))
        except (ValueError, TypeError) as error:
            raise ExperimentError(
                f"The results of study {self.name} could not be stored: {error}. Rename that grid key or label."
            ) from None
        for place in range(0, count, math.ceil(count / REHEARSED_CELLS)):
            if (cell := self.cells[place]).watched:
                try:
                    check_draws(cell.process, cell.stream)
                except StrayRandomness as error:
                    raise ExperimentError(f"In study {self.name}, at {self.describe(place)}: {error}") from None

    def pilot(self) -> Sequence[ErrorCell]:
        return [cell.pilot() for cell in self.cells]

    def needed(self, target_mcse: float, pilots: Sequence[Tally], replications: int) -> list[int]:
        """The number is fixed by a pilot that is then discarded, so it cannot bias the rates."""
        places, needs = layout(len(self.alphas)), []
        for tally in pilots:
            counts = tally.counts.reshape(len(self.variants), -1)
            a, b = counts[:, places["select_a"]], counts[:, places["select_b"]]
            failed = replications - counts[:, places["statuses"]][:, :1] + 0 * a
            rates = (
                np.stack([a, b, a + b, a + b + failed, failed, counts[:, places["variance_rejections"]]]) / replications
            )
            nearest_half = np.clip(0.5, *wilson(rates, replications, z=3.3))
            variance = float((nearest_half * (1 - nearest_half)).max())
            needs.append(BLOCK_MULTIPLE * math.ceil(variance / target_mcse**2 / BLOCK_MULTIPLE))
        return needs

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> "xr.Dataset":
        from experiments.studies.error_rates.dataset import error_dataset

        return error_dataset(self, tallies, replications, self.gaps(parallel_map))

    def gaps(self, parallel_map: Map) -> list[Gap]:
        known = self._known_gaps
        unknown = [
            (cell.process, cell.pair, cell.stream) for cell, gap in zip(self.cells, known, strict=True) if gap is None
        ]
        estimates = iter(parallel_map(estimate_gap, unknown))
        return [next(estimates) if gap is None else Gap(gap) for gap in known]

    def _check(self, key: str, value: Any) -> Any:
        if key == "pair":
            return value  # looked up when the config was resolved
        if key == "test_tau":
            return value if value == "auto" else check("grid.test_tau", value, Lags)
        return value if solve_offset(value) is not None and key in self.source.types else self.source.check(key, value)

    def _resolve(self, settings: dict[str, Any]) -> dict[str, Any]:
        """With a number in place of any "solve"."""
        offsets = {key: offset for key, value in settings.items() if (offset := solve_offset(value)) is not None}
        if len(offsets) > 1:
            raise ExperimentError(f"Only one key of a cell can be solved for, not {' and '.join(offsets)}.")
        for key, offset in offsets.items():
            others = {
                name: value for name, value in {**settings, **self._held}.items() if name not in (key, "test_tau")
            }
            settings[key] = self.source.check(key, self._solve(key, tuple(others.items())) + offset)
        return settings

    def _solve_uncached(self, key: str, others: tuple[tuple[str, Any], ...]) -> float:
        settings = dict(others)
        models = self.pairs[settings.pop("pair", self.node["pair"])].models
        return solve(
            lambda value: self.source.at({**settings, key: value}).risk_gap(models), key, self.source.types[key]
        )

    def _cell(self, settings: dict[str, Any]) -> ErrorCell:
        own = {key: value for key, value in settings.items() if key not in ("pair", "test_tau")}
        process, pair = self.source.at(own), settings.get("pair", self.node["pair"])
        tau = settings.get("test_tau", process.tau)
        stream = digest(self.seed, *self.source.identity(own))
        analysis, watched = self._analysis(pair, tau), is_plugin(self.source.name)
        return ErrorCell(process, self.pairs[pair], tau, self.variants, self.alphas, stream, analysis, watched)


def _choices(entries: Any, what: str, built_in: Mapping[str, Any]) -> dict[str, Any]:
    """By name: a built-in's name, or the user's function made ready for batches."""
    found = []
    for entry in as_list(entries):
        if isinstance(entry, Mapping):
            if "_target_" not in entry:
                raise ExperimentError(f"A {what} of your own needs a _target_. {suggest(entry.get('name'), built_in)}")
            name = str(entry.get("name", entry["_target_"].rpartition(".")[2]))
            function = build({key: value for key, value in entry.items() if key != "name"})
            found.append((name, own_method(function, name) if what == "method" else OwnPenalty(function)))
        else:
            look_up({"auto": None, **built_in}, entry, what)
            found.append((entry, entry))
    distinct(f"The {what} list", [name for name, _ in found])
    return dict(found)


def _variant(method: Any, penalty: Any) -> Variant:
    return Variant(method, penalty if takes_penalty(method) else "auto")

"""Error rates of model selection tests, over a grid of DGP settings."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, product
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from drmst.core.messages import look_up, suggest
from drmst.core.status import ComparisonError
from drmst.inference.methods import METHODS, takes_penalty
from drmst.inference.penalties import PENALTIES
from drmst.results.refusals import refuse_failure
from experiments import ExperimentError
from experiments.core.grid import Grid, Point, as_list, distinct, storable
from experiments.core.rates import wilson
from experiments.core.streams import BLOCK_MULTIPLE, digest
from experiments.core.tally import Map, Tally
from experiments.plugins.analyses import OwnPenalty, one_replication, own_method
from experiments.plugins.designs import Source, make_pair
from experiments.plugins.loading import build, is_plugin
from experiments.plugins.randomness import StrayRandomness, check_draws
from experiments.store.datasets import as_netcdf
from experiments.studies.base import Study
from experiments.studies.error_rates.cell import UNDECLARED, ErrorCell, Variant
from experiments.studies.error_rates.counts import empty_counts, layout
from experiments.studies.error_rates.dataset import error_dataset
from experiments.studies.error_rates.figures import check_figures
from experiments.studies.error_rates.findings import findings
from experiments.studies.error_rates.risk import Gap, estimate_gap, solve, solve_offset
from experiments.values import Lags, Level, Tree, Value, check, limits, without

Own = TypeVar("Own")
REHEARSED_CELLS = 500  # the most in which a user's DGP is tried before the run


class ErrorRates(Study):
    cells: Sequence[ErrorCell]
    findings = staticmethod(findings)
    has_models = can_replay = True

    def __post_init__(self) -> None:
        node = self.node
        check_figures(node["figures"] or {}, list(node["grid"]))
        self.source = Source(node["dgp"])
        self.pairs = {label: make_pair(pair) for label, pair in node["pairs"].items()}
        self.alphas = tuple(check("alpha", level, Level) for level in node["alpha"])
        methods = _choices(node["methods"], "method", METHODS, own_method)
        penalties = _choices(node["penalties"], "penalty", PENALTIES, lambda function, name: OwnPenalty(function))
        self.choices = {"method": list(methods), "penalty": list(penalties), "alpha": distinct("alpha", [*self.alphas])}
        # A method that takes no penalty is run once, and its counts serve for every penalty.
        wanted = [
            Variant(name, method, penalty if takes_penalty(method) else "auto")
            for (name, method), penalty in product(methods.items(), penalties.values())
        ]
        self.variants = tuple(dict.fromkeys(wanted))
        self.variant_places = np.reshape([self.variants.index(variant) for variant in wanted], (len(methods), -1))
        self.grid = Grid(node["grid"], self._check, len(wanted))
        if self.source.gap and len({settings.get("pair") for settings in self.grid}) > 1:
            raise ExperimentError("dgp.risk_gap is the gap of one pair. Give each pair a study of its own.")
        self._held = {key: self.source.check(key, value, "solve_at") for key, value in node["solve_at"].items()}
        self._zero = cache(self._solve)
        tests = node["methods"], node["penalties"], self.alphas, *([node["share"]] if "share" in node else [])
        self._analyses = {label: digest(pair, *tests) for label, pair in node["pairs"].items()}
        self.settings = [self._resolve(settings) for settings in self.grid]
        self.cells = list(map(self._cell, self.settings, self.grid.descriptions()))
        self._known_gaps = [cell.process.risk_gap(cell.pair.models) for cell in self.cells]

    def points(self) -> list[str]:
        return [cell.key for cell in self.cells]

    def rehearse(self) -> None:
        count = len(self.cells)
        nothing = Tally(empty_counts(len(self.variants), len(self.alphas)).ravel())
        dataset = self._dataset([nothing] * count, [1] * count, [Gap(0.0)] * count)
        try:
            as_netcdf(dataset)
        except (ValueError, TypeError) as error:
            raise ExperimentError(
                f"The results of study {self.name} could not be stored: {error}. Rename that grid key or label."
            ) from None
        for cell in self.cells[:: math.ceil(count / REHEARSED_CELLS)] if is_plugin(self.source.name) else ():
            try:
                check_draws(cell.process, cell.stream)
            except StrayRandomness as error:
                raise ExperimentError(f"In {cell.label}: {error}") from None

    def pilot(self) -> Sequence[ErrorCell]:
        return [replace(cell, stream=digest(cell.stream, "pilot")) for cell in self.cells]

    def needed(self, target_mcse: float, pilots: Sequence[Tally], replications: int) -> list[int]:
        """The number is fixed by a pilot that is then discarded, so it cannot bias the rates."""
        places, needs = layout(len(self.alphas)), []
        for tally in pilots:
            counts = tally.counts.reshape(len(self.variants), -1)
            a, b = counts[:, places["select_a"]], counts[:, places["select_b"]]
            failed = replications - counts[:, places["statuses"]][:, :1] + 0 * a
            events = np.stack([a, b, a + b, a + b + failed, failed, counts[:, places["variance_rejections"]]])
            nearest_half = np.clip(0.5, *wilson(events / replications, replications, z=3.3))
            variance = float((nearest_half * (1 - nearest_half)).max())
            needs.append(BLOCK_MULTIPLE * math.ceil(variance / target_mcse**2 / BLOCK_MULTIPLE))
        return needs

    def dataset(self, tallies: Sequence[Tally], replications: Sequence[int], parallel_map: Map) -> xr.Dataset:
        return self._dataset(tallies, replications, self.gaps(parallel_map))

    def replay(self, cell: int, replication: int) -> None:
        one = self.cells[cell]
        data = one.data(replication, replication + 1)
        contrast = one.contrast(data, (one_replication(fit, 0) for fit in one.pair.fits(data)))
        for variant in one.variants:
            result = one.compare(contrast, variant)
            try:
                refuse_failure(result)
                print(f"\n{result.summary()}")
            except ComparisonError as error:
                print(f"\nIt fails under {result.method}: {error}")

    def gaps(self, parallel_map: Map) -> list[Gap]:
        unknown = compress(self.cells, (gap is None for gap in self._known_gaps))
        estimates = iter(parallel_map(estimate_gap, [(cell.process, cell.pair, cell.stream) for cell in unknown]))
        return [next(estimates) if gap is None else Gap(gap) for gap in self._known_gaps]

    def _dataset(self, tallies: Sequence[Tally], replications: Sequence[int], gaps: Sequence[Gap]) -> xr.Dataset:
        counts = np.reshape([tally.counts for tally in tallies], (len(tallies), len(self.variants), -1))
        first, message = zip(*(tally.failure or (-1, "") for tally in tallies), strict=True)
        facts: dict[str, Sequence[Value]] = {
            "replications": replications,
            "risk_gap": [gap.value for gap in gaps],
            "risk_gap_mcse": [gap.error for gap in gaps],
            "truth": [gap.truth for gap in gaps],
            "first_failure": first,
            "first_failure_message": message,
        }
        return error_dataset(self.grid, self.choices, counts[:, self.variant_places], facts | dict(self._hidden()))

    def _hidden(self) -> Iterator[tuple[str, Sequence[Value]]]:
        """The values of keys that were tied to a label or solved for, which no coordinate shows."""
        labels = self.grid.coordinates
        defaults = {**self.source.defaults, **self.source.fixed, "pair": self.node["pair"]}
        for key in dict.fromkeys(key for settings in self.settings for key in settings):
            points = zip(self.settings, self.cells, strict=True)
            values = storable([settings.get(key, defaults.get(key, cell.tau)) for settings, cell in points])
            if key not in labels or (isinstance(labels[key][0], str) and not isinstance(values[0], str)):
                yield f"{key}_value", values

    def _check(self, key: str, value: Any) -> Value:
        if key == "pair":
            return value  # looked up when the config was resolved
        if key == "test_tau":
            return value if value in ("auto", UNDECLARED) else check("grid.test_tau", value, Lags)
        return value if solve_offset(value) is not None and key in self.source.types else self.source.check(key, value)

    def _resolve(self, settings: Point) -> Point:
        """With a number in place of any "solve"."""
        offsets = {key: offset for key, value in settings.items() if (offset := solve_offset(value)) is not None}
        if len(offsets) > 1:
            raise ExperimentError(f"Only one key of a cell can be solved for, not {' and '.join(offsets)}.")
        for key, offset in offsets.items():
            others = without(settings | self._held, key, "test_tau")
            settings[key] = self.source.check(key, self._zero(key, **others) + offset)
        return settings

    def _solve(self, key: str, /, **others: Value) -> float:
        models, bounds = self.pairs[others.pop("pair", self.node["pair"])].models, limits(self.source.types[key])
        return solve(lambda value: self.source.at({**others, key: value}).risk_gap(models), key, bounds)

    def _cell(self, settings: Mapping[str, Any], place: str) -> ErrorCell:
        own = without(settings, "pair", "test_tau")
        process, pair = self.source.at(own), settings.get("pair", self.node["pair"])
        tau = settings.get("test_tau", process.tau)
        stream = digest(self.seed, *self.source.identity(own))
        analysis, watched = self._analyses[pair], is_plugin(self.source.name)
        label = f"study {self.name}, at {place}"
        return ErrorCell(process, self.pairs[pair], tau, self.variants, self.alphas, stream, analysis, label, watched)


def _choices(
    entries: Tree, what: str, built_in: Collection[str], adapt: Callable[[Callable, str], Own]
) -> dict[str, str | Own]:
    """By name: a built-in's name, or the user's function made ready for batches."""
    found = []
    for entry in as_list(entries):
        if isinstance(entry, Mapping):
            if "_target_" not in entry:
                raise ExperimentError(f"A {what} of your own needs a _target_. {suggest(entry.get('name'), built_in)}")
            name = str(entry.get("name", entry["_target_"].rpartition(".")[2]))
            found.append((name, adapt(build(without(entry, "name")), name)))
        else:
            look_up(dict.fromkeys(["auto", *built_in]), entry, what)
            found.append((entry, entry))
    distinct(f"The {what} list", [name for name, _ in found])
    return dict(found)

"""Which figures a study gets, and writing them."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from drmst.core.messages import look_up
from drmst.results.style import lay_out_once, render, style
from experiments.core.grid import as_list
from experiments.reporting.figures import Drawing, Drawn
from experiments.store.datasets import node_of
from experiments.studies.error_rates import figures as error_rates
from experiments.studies.error_rates.league import league
from experiments.studies.ratio_rule import figures as ratio_rule
from experiments.values import check

KINDS = {"rates": error_rates.rates, "levels": error_rates.levels, "qq": error_rates.qq, "league": league}
FIXED = {"selection": ratio_rule.SELECTION, "calibration": ratio_rule.CALIBRATION}
DEFAULTS: dict[str, dict[str, Any]] = {
    "type1": {"y": "type1_rate"},
    "type2": {"y": "type2_rate"},
    "type1_by_level": {"kind": "levels", "y": "type1_rate"},
    "type2_by_level": {"kind": "levels", "y": "type2_rate"},
}
UNCLEAR = {"select_a": {"y": "p_select_a"}, "select_b": {"y": "p_select_b"}}


def drawings(dataset: xr.Dataset) -> dict[str, Drawing]:
    if (specs := node_of(dataset)["figures"]) is False:
        return {}
    if dataset.attrs["kind"] in FIXED:
        return FIXED[dataset.attrs["kind"]]
    specs = specs or DEFAULTS | (UNCLEAR if (dataset["truth"] == "unclear").any() else {})
    return {name: partial(_from_spec, spec) for name, spec in specs.items()}


class Rendered(NamedTuple):
    caption: str = ""
    files: Mapping[str, bytes] = {}  # by format; none if there is nothing to show
    failure: str | None = None


def draw(dataset: xr.Dataset, name: str) -> Rendered:
    """A failure is returned, so that it costs the run no other output."""
    try:
        with style(), np.errstate(all="ignore"):
            if (drawn := drawings(dataset)[name](dataset)) is None:
                return Rendered()
            lay_out_once(drawn.figure)
            return Rendered(drawn.caption, {kind: render(drawn.figure, kind) for kind in ("png", "pdf")})
    except Exception as error:
        return Rendered(failure=" ".join(str(error).split()) or type(error).__name__)


def _from_spec(spec: Mapping[str, Any], dataset: xr.Dataset) -> Drawn | None:
    """`at` narrows dimensions to some values. Values that the run left out are passed over."""
    for dim, wanted in (spec.get("at") or {}).items():
        values = [check(dim, value, None) for value in as_list(wanted)]
        if (kept := np.flatnonzero([label in values for label in dataset[dim].values.tolist()])).size:
            dataset = dataset.isel({dim: kept})
    drawn = look_up(KINDS, spec.get("kind", "rates"), "kind of figure")(dataset, spec)
    shown = "; ".join(f"{dim} = {', '.join(map(str, dataset[dim].values.tolist()))}" for dim in spec.get("at") or {})
    return drawn and Drawn(drawn.figure, f"{drawn.caption} At {shown}." if shown else drawn.caption)

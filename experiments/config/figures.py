"""Checking a study's `figures` before any work, without loading the code that draws them."""

from collections.abc import Mapping
from typing import Any, Literal

from drmst.core.messages import suggest
from experiments import ExperimentError
from experiments.values import check, file_name

RATES = Literal[
    "type1_rate", "type2_rate", "power", "wrong_model_rate", "p_select_a", "p_select_b", "p_neither", "p_failed",
    "variance_rejection_rate", "difference_rejection_rate",
]  # fmt: skip
OPTIONS: dict[str, Any] = {
    "kind": Literal["rates", "levels", "qq", "league"],
    "y": RATES,
    "against": Literal["risk_gap"],
    "stage": Literal[1, 2],
    "worst": Literal[True, False],
    "discrepancy": Literal[True, False],
}
ROLES = ("x", "hue", "col", "row")


def check_figures(figures: Mapping[str, Any], grid_keys: list[str]) -> None:
    for name, spec in figures.items():
        file_name(name, "A figure's name")
        if not isinstance(spec, Mapping) or not isinstance(spec.get("at", {}), Mapping):
            raise ExperimentError(f"figures.{name} needs options such as {{y: power, x: n, at: {{tau: 0}}}}.")
        for key, value in spec.items():
            if key in OPTIONS:
                check(f"figures.{name}.{key}", value, OPTIONS[key])
            elif key not in (*ROLES, "at"):
                raise ExperimentError(f"Unknown key figures.{name}.{key}. {suggest(key, [*OPTIONS, *ROLES, 'at'])}")
        if spec.get("kind") == "levels":
            check(f"figures.{name}.y", spec.get("y", "type1_rate"), Literal["type1_rate", "type2_rate"])
        dims = [*grid_keys, "method", "penalty", *["alpha"] * (spec.get("kind") not in ("levels", "qq"))]
        roles = [spec[role] for role in ROLES if role in spec]
        for dim in (*roles, *spec.get("at", {})):
            if dim not in dims or roles.count(dim) > 1:
                raise ExperimentError(
                    f"figures.{name} must use each dimension once, and cannot use {dim!r} so. {suggest(dim, dims)}"
                )

"""Hydra's composed config, checked and spelt out so that it alone determines the results."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from drmst.messages import look_up, suggest
from experiments import ExperimentError
from experiments.config.catalogue import GROUPS, Catalogue
from experiments.config.figures import check_figures
from experiments.designs import Source
from experiments.grid import as_list, is_tie
from experiments.plugins import add_to_path
from experiments.studies import KINDS
from experiments.values import Range, check

MAX_REPLICATIONS = 1_000_000_000
STUDY_KEYS = ("dgp", "pair", "grid", "methods", "penalties", "alpha", "solve_at", "figures")
RUN_KEYS = ("replications", "seed", "n_jobs", "backend", "output_dir", "target_mcse")
TOP_KEYS = (*RUN_KEYS, *STUDY_KEYS, "sweep", "penalty", "studies", "only", "name", "about")
FILE_NAME = re.compile(r"\w[\w.-]{0,80}")


@dataclass(frozen=True)
class Settings:
    config: dict[str, Any]  # all that the results depend on
    n_jobs: int | None
    backend: dict[str, Any]
    output_dir: Path | None


def resolve(overrides: Sequence[str], catalogue: Catalogue) -> Settings:
    add_to_path(catalogue.user_folders)
    rewritten = [_rewrite(override, catalogue) for override in overrides]
    typed = {override.lstrip("+~").partition("=")[0]: override.partition("=")[2] for override in rewritten}
    top = catalogue.compose(rewritten)
    if "sweep" in top:
        raise ExperimentError(f"The first line of sweep/{typed.get('sweep')}.yaml must be: # @package _global_")
    _known_keys(top, TOP_KEYS, "")
    if top.get("penalty"):
        top["penalties"], typed["penalties"] = [typed.get("penalty", top["penalty"])], ""
    studies = _mapping(top.get("studies"), "studies") or {"error_rates": {}}
    if "studies" in top and (ignored := {"dgp", "pair"} & {key.split(".")[0] for key in typed}):
        key = ignored.pop()
        raise ExperimentError(
            f"Each study of this sweep has its own {key}. Set studies.{next(iter(studies))}.{key}, or leave "
            "out the sweep."
        )
    for name in as_list(top.get("only") or []):
        look_up(studies, name, "study")
    nodes = {
        _file_name(name, "A study's name"): _study(name, _mapping(node, f"studies.{name}"), top, typed, catalogue)
        for name, node in studies.items()
        if name in as_list(top.get("only") or name)
    }
    _check_typed_keys_are_used(typed, nodes)
    target = top["target_mcse"]
    config = {
        "name": _file_name(top.get("name") or typed.get("sweep") or "error_rates", "name"),
        "about": str(top.get("about") or ""),
        "seed": check("seed", top["seed"], Annotated[int, Range(0, 2**128)]),
        "replications": check("replications", top["replications"], Annotated[int, Range(1, MAX_REPLICATIONS)]),
        "target_mcse": None if target is None else check("target_mcse", target, Annotated[float, Range(2e-5, 0.1)]),
        "studies": nodes,
    }
    folder = top["output_dir"]
    return Settings(
        config, _n_jobs(top["n_jobs"]), _backend(top["backend"]), Path(str(folder)).expanduser() if folder else None
    )


def _rewrite(override: str, catalogue: Catalogue) -> str:
    """Users need not know where Hydra wants a +; unknown keys are caught here and after composing instead."""
    key, equals, value = override.lstrip("+~").partition("=")
    if not equals and not override.startswith("~"):
        raise ExperimentError(f"Cannot read {override!r}. Settings are written key=value, such as replications=1000.")
    _known_keys({key.split(".")[0]: None}, TOP_KEYS, "")
    if override.startswith("~"):
        return override
    if key in GROUPS:
        catalogue.require(key, value)
        return f"+sweep={value}" if key == "sweep" else f"{key}={value}"
    if key == "output_dir" and value[:1] not in "'\"":
        value = "'{}'".format(re.sub(r"(\\*)('|$)", lambda part: part[1] * 2 + "\\'" * len(part[2]), value))
    return f"++{key}={value.replace('π', 'pi')}"


def _study(
    name: str, own: dict[str, Any], top: dict[str, Any], typed: Mapping[str, str], catalogue: Catalogue
) -> dict[str, Any]:
    """A study's own values beat the sweep's, and those typed on the command line beat both."""
    _known_keys(own, (*STUDY_KEYS, "kind", "about"), f"studies.{name}.")
    kind = own.get("kind", "error_rates")
    look_up(KINDS, kind, "kind of study")
    shared, grid = _mapping(top["grid"], "grid"), _mapping(own.get("grid"), "grid")
    forced = {
        key: values
        for key, values in shared.items()
        if any(re.match(rf"grid(\.{re.escape(key)}(\.|$)|$)", k) for k in typed)
    }
    node = {"kind": kind, "about": str(own.get("about") or "")}
    if kind != "error_rates":
        return {**node, "grid": {**grid, **{key: values for key, values in forced.items() if key in grid}}}

    def chosen(key: str) -> Any:
        return top.get(key) if key in typed or own.get(key) is None else own[key]

    dgp = dict(_mapping(catalogue.node("dgp", chosen("dgp") or "regression"), "dgp"))
    if "_target_" not in dgp and "dgp" not in own:  # such as dgp.innovations=t with no dgp named
        dgp = {**catalogue.node("dgp", "regression"), **dgp}
    default_pair, default_grid = dgp.pop("pair", None), _mapping(dgp.pop("grid", None), "dgp.grid")
    if "studies" in top:
        accepted = {*grid, *Source(dgp).types, "test_tau"}
        shared, forced = (
            {key: values for key, values in part.items() if key in accepted or key not in forced}
            for part in (shared, forced)
        )
    grid = {**shared, **grid, **forced}
    ties = [
        settings
        for values in grid.values()
        if is_tie(values)
        for settings in values.values()
        if isinstance(settings, Mapping)
    ]
    if "studies" not in top or not grid:
        grid = {
            **{
                key: values
                for key, values in default_grid.items()
                if key not in dgp and not any(key in tie for tie in ties)
            },
            **grid,
        }
    pair = chosen("pair") or default_pair
    if isinstance(pair, Mapping) and "_target_" not in pair and not {"a", "b"} <= set(pair) and default_pair:
        pair = {**catalogue.node("pair", default_pair), **pair}
    names = [*as_list(grid.get("pair", [])), *(tie["pair"] for tie in ties if "pair" in tie)]
    if not pair and not names:
        raise ExperimentError(f"Study {name} needs a pair. {suggest('', catalogue.files['pair'])}")
    pairs = {label: catalogue.node("pair", str(label)) for label in names}
    label = pair if isinstance(pair, str) else typed.get("pair", "pair") if pair else names[0]
    check_figures(_mapping(chosen("figures"), "figures"), list(grid))
    penalties = [_own_penalty(entry, catalogue) for entry in as_list(chosen("penalties"))]
    return {
        **node,
        "dgp": dgp,
        "pair": label,
        "pairs": {label: _mapping(catalogue.node("pair", pair or label), "pair"), **pairs},
        "grid": grid,
        "methods": as_list(chosen("methods")),
        "penalties": penalties,
        "alpha": as_list(chosen("alpha")),
        "solve_at": _mapping(chosen("solve_at"), "solve_at"),
        "figures": chosen("figures") is not False and _mapping(chosen("figures"), "figures"),
    }


def _own_penalty(entry: Any, catalogue: Catalogue) -> Any:
    """A penalty file with a _target_ is the user's own; the others only name a built-in one."""
    node = catalogue.node("penalty", entry) if isinstance(entry, str) and entry != "auto" else entry
    return {"name": entry, **node} if isinstance(entry, str) and "_target_" in node else entry


def _check_typed_keys_are_used(typed: Mapping[str, str], nodes: Mapping[str, Any]) -> None:
    used = {f"grid.{key}" for node in nodes.values() for key in node["grid"]}
    used.update(key for node in nodes.values() for key in node)
    for key in typed:
        stem = ".".join(key.split(".")[:2]) if key.startswith("grid.") else key
        if (
            stem.split(".")[0] in STUDY_KEYS
            and stem not in used
            and not key.startswith(("dgp.", "pair.", "figures.", "solve_at."))
        ):
            raise ExperimentError(
                f"No study of this run has the key {stem}. {suggest(stem, sorted(k for k in used if '.' in k))}"
            )


def _known_keys(node: Mapping[str, Any], keys: Sequence[str], prefix: str) -> None:
    for key in node:
        if key not in keys:
            raise ExperimentError(f"Unknown key {prefix}{key}. {suggest(key, keys)}")


def _mapping(node: Any, key: str) -> dict[str, Any]:
    if not isinstance(node or {}, dict):
        raise ExperimentError(f"{key} must hold keys and values, not {node!r}.")
    return node or {}


def _file_name(name: Any, what: str) -> str:
    if not FILE_NAME.fullmatch(str(name)):
        raise ExperimentError(f"{what} names a file, so it may hold only letters, digits, _, - and dots, not {name!r}.")
    return str(name)


def _n_jobs(value: Any) -> int | None:
    if value in (None, -1):
        return None
    return check("n_jobs", value, Annotated[int, Range(1, 1024)])


def _backend(node: Any) -> dict[str, Any]:
    node = {"name": node} if isinstance(node, str) else _mapping(node, "backend")
    _known_keys(node, ("name", "address", "timeout", "about"), "backend.")
    name = check("backend", node.get("name"), Literal["local", "dask"])
    timeout = check("backend.timeout", node.get("timeout", 30), Annotated[float, Range(1, 1e6)])
    return {"name": "dask" if node.get("address") else name, "address": node.get("address"), "timeout": timeout}

"""Hydra's composed config, checked and spelt out so that it alone determines the results."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from drmst.core.messages import look_up, suggest
from experiments import ExperimentError
from experiments.config.catalogue import GROUPS, Catalogue, as_typed, parse_value, quoted
from experiments.config.study import STUDY_KEYS, StudyConfig, Typed
from experiments.core.grid import as_list, distinct
from experiments.plugins.loading import add_to_path
from experiments.values import Range, as_mapping, check, file_name, known_keys

MAX_REPLICATIONS = 1_000_000_000
RUN_KEYS = ("replications", "seed", "n_jobs", "backend", "output_dir", "target_mcse")
TOP_KEYS = (*RUN_KEYS, *STUDY_KEYS, "sweep", "penalty", "studies", "only", "name", "about")


@dataclass(frozen=True)
class Settings:
    config: dict[str, Any]  # all that the results depend on
    n_jobs: int | None
    backend: dict[str, Any]
    output_dir: Path | None


def resolve(overrides: Sequence[str], catalogue: Catalogue) -> Settings:
    add_to_path(catalogue.user_folders)
    for_hydra, typed = _sort_out(overrides, catalogue)
    top = catalogue.compose([_hydra_override(key, value) for key, value in for_hydra.items()])
    if "sweep" in top:
        raise ExperimentError(f"The first line of sweep/{for_hydra.get('+sweep')}.yaml must be: # @package _global_")
    known_keys(top, TOP_KEYS, "")
    if top.get("penalty"):
        top["penalties"] = [top["penalty"]]
    nodes = _studies(top, typed, catalogue)
    target = top["target_mcse"]
    config = {
        "name": file_name(top.get("name") or for_hydra.get("+sweep") or "error_rates", "name"),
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


def _sort_out(overrides: Sequence[str], catalogue: Catalogue) -> tuple[dict[str, str], list[Typed]]:
    """Settings of the whole run, as Hydra wants them with its + signs, and settings of its studies."""
    for_hydra, typed = {}, []
    for override in overrides:
        key, equals, value = override.lstrip("+~").partition("=")
        path = tuple(as_typed(key).split("."))
        if not equals and not override.startswith("~"):
            raise ExperimentError(
                f"Cannot read {override!r}. Settings are written key=value, such as replications=1000."
            )
        known_keys({path[0]: None}, TOP_KEYS, "")
        if key in GROUPS and value[:1] != "{":
            catalogue.require(key, value)
        if override.startswith("~") or key in ("sweep", "backend"):
            for_hydra[{"sweep": "+sweep", "backend": key}.get(key, f"~{key}")] = value
        elif path[0] in (*STUDY_KEYS, "studies", "penalty"):
            typed.append(Typed(("penalties",) if key == "penalty" else path, parse_value(as_typed(value))))
        else:
            for_hydra[f"++{key}"] = value
    return for_hydra, typed


def _hydra_override(key: str, value: str) -> str:
    """Hydra needs quotes around a path, and around words that are not ASCII."""
    if value[:1] not in "'\"" and (key == "++output_dir" or not value.isascii()):
        if key == "++only":
            value = f"[{','.join(quoted(str(name)) for name in as_list(parse_value(as_typed(value))))}]"
        else:
            value = quoted(value)
    return f"{key}={value}".removesuffix("=")


def _studies(top: dict[str, Any], typed: list[Typed], catalogue: Catalogue) -> dict[str, Any]:
    given, several = as_mapping(top.get("studies"), "studies") or {"error_rates": {}}, "studies" in top
    given, only = {str(name): node for name, node in given.items()}, list(map(str, as_list(top.get("only") or [])))
    if len({f"{name}{end}".casefold() for name in given for end in ("", "_summary")}) < 2 * len(given):
        raise ExperimentError("Two studies' names differ only by case or by _summary, so they would share a file.")
    for name in (
        *only,
        *(path[1:] and path[1] for path, *_ in typed if path[0] == "studies"),
    ):
        look_up(given, name, "study")
    shared = [setting._replace(optional=several) for setting in typed if setting.path[0] != "studies"]
    if len(given) > 1 and (key := next((path[0] for path, *_ in shared if path[0] in ("dgp", "pair")), None)):
        raise ExperimentError(
            f"Each study of this sweep has its own {key}. Set studies.NAME.{key}, or leave out the sweep."
        )
    nodes, used = {}, set()
    for name in (name for name in given if name in (only or given)):
        study = StudyConfig(
            file_name(name, "A study's name"), as_mapping(given[name], f"studies.{name}"), top, catalogue
        )
        used |= study.apply(shared)
        own = [Typed(path[2:], value) for path, value, _ in typed if path[:2] == ("studies", name) and path[2:]]
        used |= {("studies", name, *path) for path in study.apply(own)}
        nodes[name] = study.resolved()
    for path in (setting.path for setting in typed if setting.path not in used):
        keys = sorted({f"grid.{key}" for node in nodes.values() for key in node["grid"]})
        raise ExperimentError(f"No study of this run has the key {'.'.join(path)}. {suggest('.'.join(path), keys)}")
    if files := [f"{name}_{figure}".casefold() for name, node in nodes.items() for figure in node["figures"] or ()]:
        distinct("The figures' files, named STUDY_FIGURE in any case,", files)
    return nodes


def _n_jobs(value: Any) -> int | None:
    if value in (None, -1):
        return None
    return check("n_jobs", value, Annotated[int, Range(1, 1024)])


def _backend(node: Any) -> dict[str, Any]:
    node = {"name": node} if isinstance(node, str) else as_mapping(node, "backend")
    known_keys(node, ("name", "address", "timeout", "about"), "backend.")
    name = check("backend", node.get("name"), Literal["local", "dask"])
    timeout = check("backend.timeout", node.get("timeout", 30), Annotated[float, Range(1, 1e6)])
    return {"name": "dask" if node.get("address") else name, "address": node.get("address"), "timeout": timeout}

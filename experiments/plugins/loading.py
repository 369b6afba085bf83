"""Finding users' code, and sending it to workers."""

import hashlib
import inspect
import logging
import sys
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import cloudpickle

from experiments import ExperimentError
from experiments.plugins.sources import PACKAGES, importer
from experiments.values import Tree, without

_as_first_read = cache(Path.read_bytes)


def add_to_path(folders: Sequence[Path]) -> None:
    if folders:
        importer().add_folders(folders)


def is_plugin(target: str) -> bool:
    return target.split(".")[0] not in PACKAGES


def locate(path: Tree) -> Any:
    """The object that a `_target_` names."""
    from hydra.utils import get_object

    logging.getLogger("hydra").setLevel(logging.CRITICAL)  # it would log what is raised below
    if is_plugin(str(path)):
        importer().read(str(path))
    try:
        return get_object(str(path))
    except (ImportError, ValueError) as error:
        raise ExperimentError(
            f"Cannot load _target_ {path!r} ({error.__cause__ or error!r}). Write module.name, with the "
            "module in --config-dir."
        ) from None


def build(node: Tree) -> Any:
    """Turn `_target_` nodes into objects: classes are called, and functions are given their arguments for later."""
    if not (isinstance(node, Mapping) and "_target_" in node):
        return node
    target = locate(node["_target_"])
    arguments = {key: build(value) for key, value in without(node, "_target_", "about").items()}
    try:
        if inspect.isclass(target):
            return target(**arguments)
        inspect.signature(target).bind_partial(**arguments)
    except TypeError as error:
        raise ExperimentError(f"Cannot set up {node['_target_']}: {error}.") from None
    return partial(target, **arguments) if arguments else target


def is_batched(function: object) -> bool:
    function = getattr(function, "func", function)
    return hasattr(function, "batched") or hasattr(type(function).__call__, "batched")


def send_with_tasks(targets: Sequence[str]) -> list[str]:
    """Have the user's imported modules pickled whole, and return digests of their code and of that of `targets`."""
    sources = importer().sources
    roots = {target.split(".")[0] for target in targets}
    homes = [*sources.folders, *(Path(sources.modules[root].path).parent for root in roots & set(sources.modules))]
    for name, module in sources.modules.items():
        if name in sys.modules and any(map(Path(module.path).is_relative_to, homes)):
            cloudpickle.register_pickle_by_value(sys.modules[name])
    code = [module.text for _, module in sorted(sources.modules.items())]
    code += [_other_code(target) for target in sorted(targets) if target.split(".")[0] not in sources.modules]
    return [hashlib.sha256(text).hexdigest() for text in code]


def _other_code(target: str) -> bytes:
    """Of a target in an installed library, or in the running script or notebook, which cannot be imported anew."""
    if target.startswith("__main__."):
        return cloudpickle.dumps(locate(target))
    modules = (module for name, module in sorted(sys.modules.copy().items()) if target.startswith(f"{name}."))
    return b"".join(_as_first_read(Path(file)) for module in modules if (file := getattr(module, "__file__", None)))

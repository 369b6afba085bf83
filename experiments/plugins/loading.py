"""Finding users' code, and sending it to workers."""

import ast
import inspect
import logging
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle

from experiments import ExperimentError

PACKAGES = ("drmst", "experiments")


def add_to_path(folders: Sequence[Path]) -> None:
    sys.path.extend(str(folder) for folder in folders if str(folder) not in sys.path)


def locate(path: Any) -> Any:
    """The object that a `_target_` names."""
    from hydra.utils import get_object

    logging.getLogger("hydra").setLevel(logging.CRITICAL)  # it would log what is raised below
    try:
        return get_object(str(path))
    except (ImportError, ValueError) as error:
        raise ExperimentError(
            f"Cannot load _target_ {path!r} ({error.__cause__ or error!r}). Write module.name, with the "
            "module in --config-dir."
        ) from None


def build(node: Any) -> Any:
    """Turn `_target_` nodes into objects: classes are called, and functions are given their arguments for later."""
    if not (isinstance(node, Mapping) and "_target_" in node):
        return node
    target = locate(node["_target_"])
    arguments = {key: build(value) for key, value in node.items() if key not in ("_target_", "about")}
    try:
        if inspect.isclass(target):
            return target(**arguments)
        inspect.signature(target).bind_partial(**arguments)
    except TypeError as error:
        raise ExperimentError(f"Cannot set up {node['_target_']}: {error}.") from None
    return partial(target, **arguments) if arguments else target


def is_batched(function: Any) -> bool:
    function = getattr(function, "func", function)
    return hasattr(function, "batched") or hasattr(type(function).__call__, "batched")


def send_with_tasks(targets: Sequence[str], folders: Sequence[Path]) -> list[Path]:
    """Have the user's imported modules pickled whole, and return their files and those that hold `targets`."""
    installed = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]
    files = {
        name: Path(file)
        for name, module in sorted(sys.modules.copy().items())
        if (file := getattr(module, "__dict__", {}).get("__file__"))
        and name.split(".")[0] not in (*PACKAGES, "__main__", "__mp_main__")
    }
    named = [file for name, file in files.items() if any(target.startswith(f"{name}.") for target in targets)]
    homes = [*folders, *(file.parent for file in named)]
    own = {
        name: file
        for name, file in files.items()
        if any(map(file.is_relative_to, homes)) and not any(map(file.is_relative_to, installed))
    }
    # A module that is imported only on some branch may not have been met yet.
    for file in own.values():
        for node in ast.walk(ast.parse(file.read_bytes())) if file.suffix == ".py" else ():
            listed = (
                [alias.name for alias in node.names] if isinstance(node, ast.Import) else [getattr(node, "module", "")]
            )
            for name in listed if isinstance(node, ast.Import | ast.ImportFrom) else ():
                if (
                    name
                    and name not in sys.modules
                    and any((home / f"{name.replace('.', '/')}.py").exists() for home in homes)
                ):
                    locate(name)
                    return send_with_tasks(targets, folders)
    for name in own:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    return [*named, *own.values()]

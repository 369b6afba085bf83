"""Users' own DGPs, pairs, penalties and methods. Plain functions see one replication at a time."""

import inspect
import logging
import sys
import sysconfig
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from drmst.adapters.alignment import align
from drmst.adapters.registry import to_fit
from drmst.comparison import Comparison
from drmst.fit import Fit
from drmst.methods.contrast import Contrast
from drmst.methods.results import Method, Options, Outcome
from drmst.numerics.compiled import Array
from experiments import ExperimentError
from experiments.dgps.base import Data, Process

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
    return getattr(getattr(function, "func", function), "batched", False)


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
    for name in own:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    return [*named, *own.values()]


@dataclass(frozen=True)
class FunctionProcess(Process):
    """`function(rng, n, ...)` for one data set, or `function(rng, replications, n, ...)` if batched."""

    function: Callable[..., Any]
    settings: dict[str, Any]
    gap: Callable[..., float] | None = None

    @property
    def n(self) -> int:  # type: ignore[override]
        return self.settings["n"]

    @property
    def tau(self) -> int:  # type: ignore[override]
        return self.settings.get("tau", 0)

    @property
    def block(self) -> int:
        return super().block if is_batched(self.function) else 1

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        batch = is_batched(self.function)
        data = self.function(rng, *[replications] * batch, **self.settings)
        if not hasattr(data, "items"):
            raise ExperimentError(f"A DGP must return a dict of arrays or a data frame, not a {type(data).__name__}.")
        columns = {name: np.asarray(column) if batch else np.asarray(column)[None] for name, column in data.items()}
        if not columns or any(column.ndim < 2 or len(column) != replications for column in columns.values()):
            raise ExperimentError(
                f"A DGP's arrays must have shape {'(replications, n)' if batch else '(n,)'}, or a last axis more."
            )
        return columns

    def risk_gap(self, models: tuple[Any, Any] | None) -> float | None:
        return None if self.gap is None else float(self.gap(**self.settings))


@dataclass(frozen=True)
class FunctionPair:
    """`function(data)` returns two fits: `Fit` objects, fitted results or arrays of losses."""

    function: Callable[[Any], Any]
    models = None

    def fits(self, data: Data) -> tuple[Fit, Fit]:
        if is_batched(self.function):
            return align(*map(to_fit, self.function(data)))
        count = len(next(iter(data.values())))
        pairs = [
            align(*map(to_fit, self.function({name: column[r] for name, column in data.items()}))) for r in range(count)
        ]
        return _stack_fits([a for a, _ in pairs]), _stack_fits([b for _, b in pairs])


_BY_REPLICATION = ("loss", "score", "hessian", "params", "status", "response", "at_bound", "basis", "regulariser")


def _stack_fits(fits: list[Fit]) -> Fit:
    def stacked(name: str) -> Array | None:
        values = [getattr(fit, name) for fit in fits]
        if name == "basis" and any(value is not None for value in values):
            values = [np.eye(fit.n_params) if fit.basis is None else fit.basis for fit in fits]
        return None if values[0] is None else np.stack(values)

    if any(fit.weights is not None for fit in fits) and len(fits) > 1:
        raise ExperimentError("Weights that may differ cannot share a batch.")  # they are then run one by one
    model = fits[0].model  # its form, for recognising nesting
    changes: dict[str, Any] = {name: stacked(name) for name in _BY_REPLICATION}
    return replace(fits[0], model=model and replace(model, batch_shape=()), **changes)


def one_replication(fit: Fit, r: int) -> Fit:
    """The model is kept only from a batch of one, since it holds the whole batch's data."""
    values = {name: getattr(fit, name) for name in _BY_REPLICATION}
    model = replace(fit.model, batch_shape=()) if fit.model and len(fit.loss) == 1 else None
    return replace(fit, model=model, **{name: value[r] for name, value in values.items() if np.ndim(value)})


@dataclass(frozen=True)
class PlainPenalty:
    function: Callable[[Fit], float]

    def __call__(self, fit: Fit) -> Array:
        return np.reshape([self.function(one) for one in _singles(fit)], fit.batch_shape)


def _singles(fit: Fit) -> list[Fit]:
    return [one_replication(fit, r) for r in range(len(fit.loss))] if fit.batch_shape else [fit]


def as_penalty(function: Any) -> Any:
    return function if is_batched(function) else PlainPenalty(function)


def as_method(function: Any, name: str) -> Method:
    """`function(a, b, tau)` returns a `Comparison`, or (statistic, p-value) with a negative statistic for A."""
    return Method(partial(_run_method, function), name)


def _run_method(function: Callable[..., Any], contrast: Contrast, options: Options) -> Outcome:
    def figures(a: Fit, b: Fit, tau: Any) -> Any:
        found = function(a, b, tau)
        return (found.difference_test.statistic, found.pvalue) if isinstance(found, Comparison) else found

    a, b, tau = contrast.a, contrast.b, contrast.dependence.tau
    if is_batched(function):
        statistic, pvalue = figures(a, b, tau)
    else:
        taus = np.broadcast_to(tau, a.batch_shape).ravel().tolist()
        statistic, pvalue = np.transpose(list(map(figures, _singles(a), _singles(b), taus)))
    statistic, pvalue = (np.asarray(figure, float).reshape(a.batch_shape) for figure in (statistic, pvalue))
    return Outcome(
        contrast.gap, statistic, np.where((pvalue >= 0) & (pvalue <= 1) & ~np.isnan(statistic), pvalue, np.nan)
    )

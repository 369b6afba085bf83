"""A user's function as a DGP."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from drmst.models.specifications import Specification
from experiments import ExperimentError
from experiments.dgps.base import Data, Process
from experiments.plugins.loading import is_batched


class FunctionProcess(Process):
    """`function(rng, n, ...)` for one data set, or `function(rng, replications, n, ...)` if batched."""

    def __init__(self, function: Callable, settings: dict[str, Any], gap: Callable[..., float | None] | None) -> None:
        self.function, self.settings, self.gap = function, settings, gap
        self.n, self.tau = settings["n"], settings.get("tau", 0)

    @property
    def block(self) -> int:
        return super().block if is_batched(self.function) else 1

    def draw(self, rng: np.random.Generator, replications: int) -> Data:
        batch = is_batched(self.function)
        data = self.function(rng, *[replications] * batch, **self.settings)
        if not hasattr(data, "items"):
            raise ExperimentError(f"A DGP must return a dict of arrays or a data frame, not a {type(data).__name__}.")
        # Copies, since a DGP may fill the same arrays on every call.
        columns = {name: np.array(column) if batch else np.array(column)[None] for name, column in data.items()}
        if not columns or any(column.ndim < 2 or len(column) != replications for column in columns.values()):
            raise ExperimentError(
                f"A DGP's arrays must have shape {'(replications, n)' if batch else '(n,)'}, or a last axis more."
            )
        return columns

    def risk_gap(self, models: tuple[Specification, Specification] | None) -> float | None:
        if self.gap is None:
            return None
        takes = inspect.signature(self.gap).parameters
        takes_all = any(parameter.kind is parameter.VAR_KEYWORD for parameter in takes.values())
        try:
            gap = self.gap(**{key: value for key, value in self.settings.items() if takes_all or key in takes})
            return None if gap is None else float(gap)
        except Exception as error:
            raise ExperimentError(f"dgp.risk_gap raised {error!r} at {self.settings}.") from None

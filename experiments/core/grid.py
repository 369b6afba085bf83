"""Grids: a list of values for each key, or labelled sets of values that go together."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from experiments import ExperimentError
from experiments.values import Range, Tree, Value, check

MAX_CELLS = 100_000
Check = Callable[[str, Tree], Value]
Point = dict[str, Value]  # the settings of one cell


class Grid:
    def __init__(self, node: Mapping[str, Tree], check_value: Check, copies: int = 1) -> None:
        """`copies` is the number of results kept for each cell, which counts towards the limit."""
        self.axes = {key: _axis(key, values, check_value) for key, values in node.items()}
        self.shape = tuple(map(len, self.axes.values()))
        if (size := math.prod(self.shape) * copies) > MAX_CELLS:
            raise ExperimentError(
                f"The grid has {size:,} cells, counting methods and penalties; the limit is {MAX_CELLS:,}. "
                "Split it into several runs."
            )
        self.coordinates = {key: storable(list(axis)) for key, axis in self.axes.items()}
        for key, labels in self.coordinates.items():
            distinct(f"grid.{key}", labels)
        owners: dict[str, str] = {}
        for name, axis in self.axes.items():
            for key in {key for settings in axis.values() for key in settings}:
                if owners.setdefault(key, name) != name:
                    raise ExperimentError(
                        f"{key} is set by both grid.{owners[key]} and grid.{name}. Remove one of them."
                    )

    def __iter__(self) -> Iterator[Point]:
        """Each cell's settings, with the last key varying fastest."""
        for parts in itertools.product(*(axis.values() for axis in self.axes.values())):
            yield {key: value for part in parts for key, value in part.items()}

    def descriptions(self) -> list[str]:
        """Each cell as `replay` takes it."""
        words = ([f"{key}={label}" for label in labels] for key, labels in self.coordinates.items())
        return list(map(" ".join, itertools.product(*words)))


def storable(values: Sequence[Value]) -> Sequence[Value]:
    """As a dataset stores them: all numbers, if a double holds each one and can look it up, or else all text."""
    exact = (abs(value) <= 2**53 if type(value) is int else type(value) is float and value == value for value in values)
    return values if all(exact) else list(map(str, values))


def is_tie(values: Tree) -> bool:
    return isinstance(values, Mapping) and set(values) != {"from", "to", "count"}


def _axis(key: str, values: Any, check_value: Check) -> dict[Value, Point]:
    """What each label sets."""
    if is_tie(values):
        if not values or not all(isinstance(settings, Mapping) for settings in values.values()):
            raise ExperimentError(f"grid.{key} must be a list, {{from, to, count}}, or labels that each set some keys.")
        return {label: {name: check_value(name, tied[name]) for name in tied} for label, tied in values.items()}
    if isinstance(values, Mapping):
        count = check(f"grid.{key}.count", values["count"], Annotated[int, Range(1, MAX_CELLS)])
        ends = (check(f"grid.{key}.{end}", values[end], float) for end in ("from", "to"))
        values = [float(f"{value:.15g}") for value in np.linspace(*ends, count)]  # type: ignore[call-overload]
    labels = distinct(f"grid.{key}", [check_value(key, value) for value in as_list(values)])
    return {label: {key: label} for label in labels}


def as_list(values: Tree) -> list[Any]:
    return values if isinstance(values, list) else [values]


def distinct(key: str, values: Sequence[Value]) -> Sequence[Value]:
    if not values or len(set(values)) < len(values):
        raise ExperimentError(f"{key} must list at least one value and none twice, not {values[:20]}.")
    return values

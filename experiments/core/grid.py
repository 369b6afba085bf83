"""Grids: a list of values for each key, or labelled sets of values that go together."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from experiments import ExperimentError
from experiments.values import Range, check

MAX_CELLS = 100_000
Check = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Axis:
    labels: list[Any]
    settings: list[dict[str, Any]]  # what each label sets


class Grid:
    def __init__(self, node: Mapping[str, Any], check_value: Check, copies: int = 1) -> None:
        """`copies` is the number of results kept for each cell, which counts towards the limit."""
        self.axes = {key: _axis(key, values, check_value) for key, values in node.items()}
        self.shape = tuple(len(axis.labels) for axis in self.axes.values())
        if (size := math.prod(self.shape) * copies) > MAX_CELLS:
            raise ExperimentError(
                f"The grid has {size:,} cells, counting methods and penalties; the limit is {MAX_CELLS:,}. "
                "Split it into several runs."
            )
        for key, labels in self.coordinates.items():
            distinct(f"grid.{key}", labels)
        owners: dict[str, str] = {}
        for name, axis in self.axes.items():
            for key in {key for settings in axis.settings for key in settings}:
                if owners.setdefault(key, name) != name:
                    raise ExperimentError(
                        f"{key} is set by both grid.{owners[key]} and grid.{name}. Remove one of them."
                    )

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each cell's settings, with the last key varying fastest."""
        for parts in itertools.product(*(axis.settings for axis in self.axes.values())):
            yield {key: value for part in parts for key, value in part.items()}

    def __getitem__(self, key: str) -> list[Any]:
        return self.axes[key].labels

    @cached_property
    def coordinates(self) -> dict[str, list[Any]]:
        return {key: storable(axis.labels) for key, axis in self.axes.items()}

    def describe(self, cell: int) -> str:
        places = np.unravel_index(cell, self.shape)
        return " ".join(
            f"{key}={labels[place]}" for (key, labels), place in zip(self.coordinates.items(), places, strict=True)
        )


def storable(values: list[Any]) -> list[Any]:
    """As a dataset stores them: all numbers, if a double holds each one and can look it up, or else all text."""
    exact = (abs(value) <= 2**53 if type(value) is int else type(value) is float and value == value for value in values)
    return values if all(exact) else list(map(str, values))


def is_tie(values: Any) -> bool:
    return isinstance(values, Mapping) and set(values) != {"from", "to", "count"}


def _axis(key: str, values: Any, check_value: Check) -> Axis:
    if is_tie(values):
        if not values or not all(isinstance(settings, Mapping) for settings in values.values()):
            raise ExperimentError(f"grid.{key} must be a list, {{from, to, count}}, or labels that each set some keys.")
        tied = [{name: check_value(name, value) for name, value in settings.items()} for settings in values.values()]
        return Axis(list(values), tied)
    if isinstance(values, Mapping):
        count = check(f"grid.{key}.count", values["count"], Annotated[int, Range(1, MAX_CELLS)])
        ends = (check(f"grid.{key}.{end}", values[end], float) for end in ("from", "to"))
        values = [float(f"{value:.15g}") for value in np.linspace(*ends, count)]  # type: ignore[call-overload]
    labels = distinct(f"grid.{key}", [check_value(key, value) for value in as_list(values)])
    return Axis(labels, [{key: label} for label in labels])


def as_list(values: Any) -> list[Any]:
    return values if isinstance(values, list) else [values]


def distinct(key: str, values: list[Any]) -> list[Any]:
    if not values or len(set(values)) < len(values):
        raise ExperimentError(f"{key} must list at least one value and none twice, not {values[:20]}.")
    return values

"""Checking typed values against annotations, with the nearest valid value in each error."""

import math
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from drmst.core.messages import suggest
from experiments import ExperimentError

_PI = re.compile(r"(-)?(\d+\.?\d*)?\s*\*?\s*(?:pi|π)(?:\s*/\s*([1-9]\d*\.?\d*))?", re.IGNORECASE)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    nearest_low: Any = None  # if the ends themselves are not allowed, or are better shown another way
    nearest_high: Any = None


Rows = Annotated[int, Range(4, 10_000_000)]
Lags = Annotated[int, Range(0, 100_000)]
Size = Annotated[int, Range(1, 500)]
Coefficient = Annotated[float, Range(-1e6, 1e6)]
Share = Annotated[float, Range(0, 1)]
Length = Annotated[float, Range(0, 1e4)]
Angle = Annotated[float, Range(1e-6, math.pi / 2 + 1e-9, "pi/64", "pi/2")]
Freedom = Annotated[int, Range(1, 10_000_000)]
Level = Annotated[float, Range(1e-12, 1 - 1e-12, 0.001, 0.5)]


def check(key: str, value: Any, annotation: Any) -> Any:
    """`value` as the annotated type. Numbers may be written as 1e4 or 3pi/8."""
    limits = None
    if get_origin(annotation) is Annotated:
        annotation, limits = get_args(annotation)[:2]
    if get_origin(annotation) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(annotation)}
        if str(value).lower() not in choices:
            raise ExperimentError(f"{key} cannot be {value!r}. {suggest(value, choices.values())}")
        return choices[str(value).lower()]
    if isinstance(value, dict | list) and (annotation in (int, float) or key.startswith("grid.")):
        raise ExperimentError(f"{key} must be a single value, not {value!r}.")
    number = _number(value)
    if annotation not in (int, float):
        return number if isinstance(value, str) and _PI.fullmatch(value) else value
    if number is None or not abs(number) <= sys.float_info.max:
        raise ExperimentError(f"{key} must be a number, such as 2, 0.5 or 3pi/8, not {value!r}.")
    if isinstance(limits, Range) and not limits.low <= number <= limits.high:
        nearest = (limits.nearest_low or limits.low) if number < limits.low else (limits.nearest_high or limits.high)
        raise ExperimentError(f"{key} cannot be {value}: it is out of range. The nearest valid value is {nearest}.")
    if annotation is int and number != int(number):
        raise ExperimentError(f"{key} must be a whole number, not {value}. The nearest valid value is {round(number)}.")
    return annotation(number)


def known_keys(node: Mapping[str, Any], keys: Sequence[str], prefix: str) -> None:
    for key in node:
        if key not in keys:
            raise ExperimentError(f"Unknown key {prefix}{key}. {suggest(key, keys)}")


def file_name(name: object, what: str) -> str:
    """A figure's file takes two such names, and file systems allow 255 bytes."""
    text = str(name)
    if not re.fullmatch(r"\w[\w.-]*", text) or len(text.encode()) > 110:
        raise ExperimentError(
            f"{what} names a file, so it may hold only letters, digits, _, - and dots, in 110 bytes, not {name!r}."
        )
    try:
        os.fsencode(text)
    except UnicodeEncodeError:
        raise ExperimentError(
            f"{what} names a file, and this locale cannot spell {name!r}. Set PYTHONUTF8=1, or rename it."
        ) from None
    return text


def as_mapping(node: Any, key: str) -> dict[str, Any]:
    if not isinstance(node or {}, dict):
        raise ExperimentError(f"{key} must hold keys and values, not {node!r}.")
    return node or {}


def _number(value: Any) -> float | None:
    if isinstance(value, str):
        if match := _PI.fullmatch(value.strip()):
            return (-1 if match[1] else 1) * float(match[2] or 1) * math.pi / float(match[3] or 1)
        try:
            return float(value)
        except ValueError:
            return None
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None

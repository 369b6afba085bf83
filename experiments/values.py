"""The types of config values. Pydantic checks them, and is imported only then, so workers go without it."""

import math
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, TypeVar, get_args, get_origin

from drmst.core.messages import suggest
from experiments import ExperimentError

if TYPE_CHECKING:
    from pydantic import TypeAdapter
    from pydantic_core import CoreSchema, ErrorDetails

Value = bool | int | float | str | None
Tree = Value | Sequence["Tree"] | Mapping[str, "Tree"]  # all that YAML can hold
Item = TypeVar("Item")
_PI = re.compile(r"(-)?(\d+\.?\d*)?\s*\*?\s*(?:pi|π)(?:\s*/\s*([1-9]\d*\.?\d*))?", re.IGNORECASE)


@dataclass(frozen=True)
class Range:
    """The limits of a number, for use in `typing.Annotated`. The number may be typed as 1e4 or 3pi/8.

    The module has ready-made ones for the fields of a DGP: `Rows` (a whole number from 4 to ten million), `Lags`
    (0 to 100,000), `Size` (1 to 500), `Coefficient` (a number within a million of zero) and `Share` (0 to 1).

    Parameters
    ----------
    low, high : float
        The smallest and the largest valid value.
    nearest_low, nearest_high : float or str, optional
        What an error suggests in place of `low` or `high`, if an end is a poor choice or is better shown as text.

    Examples
    --------
    >>> from typing import Annotated
    >>> from experiments.values import Range, check
    >>> Correlation = Annotated[float, Range(-1, 1)]
    >>> round(check("grid.rho", "pi/4", Correlation), 3)
    0.785
    >>> check("grid.rho", 2, Correlation)
    Traceback (most recent call last):
    experiments.ExperimentError: grid.rho cannot be 2: it is out of range. The nearest valid value is 1.
    """

    low: float = -math.inf
    high: float = math.inf
    nearest_low: Value = None
    nearest_high: Value = None

    def __get_pydantic_core_schema__(self, source: type, handler: "Callable[[type], CoreSchema]") -> "CoreSchema":
        from pydantic_core import core_schema

        return core_schema.no_info_before_validator_function(self._admit, handler(source))

    def _admit(self, value: Tree) -> float:
        number = spelt_out(value)
        with suppress(ValueError):
            number = float(number) if isinstance(number, str) else number
        if isinstance(number, bool) or not isinstance(number, int | float) or not abs(number) <= sys.float_info.max:
            raise ValueError(f"must be a number, such as 2, 0.5 or 3pi/8, not {value!r}")
        if not self.low <= number <= self.high:
            nearest = (self.nearest_low or self.low) if number < self.low else (self.nearest_high or self.high)
            raise ValueError(f"cannot be {value}: it is out of range. The nearest valid value is {nearest}")
        return int(number) if abs(number) > 2**53 else number  # pydantic takes no float this large for an int


Rows = Annotated[int, Range(4, 10_000_000)]
Lags = Annotated[int, Range(0, 100_000)]
Size = Annotated[int, Range(1, 500)]
Coefficient = Annotated[float, Range(-1e6, 1e6)]
Share = Annotated[float, Range(0, 1)]
Length = Annotated[float, Range(0, 1e4)]
Angle = Annotated[float, Range(1e-6, math.pi / 2 + 1e-9, "pi/64", "pi/2")]
Freedom = Annotated[int, Range(1, 10_000_000)]
Level = Annotated[float, Range(1e-12, 1 - 1e-12, 0.001, 0.5)]


class Record:
    """The base of a dataclass that is read from a config. Its fields are the keys, and their annotations the checks."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    @classmethod
    def read(cls, node: Tree, key: str = "") -> Self:
        return _validated(key, node, cls)


def check(key: str, value: Tree, annotation: object) -> Any:
    """`value` as a DGP's argument. Numbers and choices are checked, and other annotations are the DGP's own affair."""
    kind = get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation
    if kind in (int, float):
        return _validated(key, value, Annotated[kind, limits(annotation)])
    if get_origin(kind) is Literal:
        choices = {str(choice).lower(): choice for choice in get_args(kind)}
        return _validated(key, choices.get(str(value).lower(), value), kind)
    if isinstance(value, dict | list) and key.startswith("grid."):
        raise ExperimentError(f"{key} must be a single value, not {value!r}.")
    return spelt_out(value)


def limits(annotation: object) -> Range:
    return next((part for part in get_args(annotation) if isinstance(part, Range)), Range())


def spelt_out(value: Tree) -> Tree:
    """With a number in place of a multiple of pi."""
    if isinstance(value, str) and (match := _PI.fullmatch(value.strip())):
        return (-1 if match[1] else 1) * float(match[2] or 1) * math.pi / float(match[3] or 1)
    return value


def as_mapping(node: Tree, key: str) -> dict[str, Any]:
    return _validated(key, node or {}, dict)


def without(node: Mapping[str, Item], *keys: str | None) -> dict[str, Item]:
    return {key: value for key, value in node.items() if key not in keys}


def known_keys(given: Iterable[str], keys: Collection[str], prefix: str = "") -> None:
    for key in given:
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


def _validated(key: str, value: Tree, annotation: Any) -> Any:
    from pydantic import ValidationError

    try:
        return _adapter(annotation).validate_python(value)
    except ValidationError as error:
        raise ExperimentError(_complaint(key, annotation, error.errors()[0])) from None


@cache
def _adapter(annotation: type) -> "TypeAdapter":
    from pydantic import TypeAdapter

    return TypeAdapter(annotation)


def _complaint(owner: str, annotation: type, error: "ErrorDetails") -> str:
    """Pydantic's error in one line, with the nearest valid value."""
    key, value = ".".join(map(str, (owner, *error["loc"]))).removeprefix("."), error["input"]
    name = key.rpartition(".")[2]
    types = {field.name: field.type for field in fields(annotation)} if is_dataclass(annotation) else {}
    match error["type"]:
        case "value_error":
            return f"{key} {error['ctx']['error']}."
        case "int_from_float":
            return f"{key} must be a whole number, not {value}. The nearest valid value is {round(value)}."
        case "literal_error":
            return f"{key} cannot be {value!r}. {suggest(value, get_args(types.get(name, annotation)))}"
        case "bool_parsing" | "bool_type":
            return f"{key} must be true or false, not {value!r}."
        case "unexpected_keyword_argument" | "invalid_key":
            return f"Unknown key {key}. {suggest(name, types)}"
        case "dict_type":
            return f"{key} must hold keys and values, not {value!r}."
        case "dataclass_type":
            return f"{key} must hold keys and values, not {value!r}. Its keys are {', '.join(types)}."
    return f"{key} cannot be {value!r}. {error['msg']}."

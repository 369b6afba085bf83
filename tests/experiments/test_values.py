import math
from typing import Annotated, Literal

import pytest

from experiments import ExperimentError
from experiments.config.settings import Backend
from experiments.studies.error_rates.figures import check_figures
from experiments.values import Angle, Range, Rows, check


@pytest.mark.parametrize(
    ("value", "annotation", "expected"),
    [
        ("1e4", Rows, 10_000),
        (1e30, int, int(1e30)),
        (2**128, Annotated[int, Range(0, 2**128)], 2**128),
        (2, float, 2.0),
        (1e30, float, 1e30),
        (2, Annotated[float, {"unit": "kg"}], 2.0),
        ("3pi/8", Angle, 3 * math.pi / 8),
        ("a", Literal["A", "B"], "A"),
        ("2", Literal[1, 2], 2),
        ("-pi", None, -math.pi),
        ("1e4", str, "1e4"),
    ],
)
def test_values_take_their_annotated_type(value, annotation, expected):
    assert repr(check("grid.key", value, annotation)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "annotation", "message"),
    [
        (True, int, "must be a number"),
        ("nan", float, "must be a number"),
        (10**400, float, "must be a number"),
        (2.5, Rows, "nearest valid value is 4"),
        (10.6, Rows, "whole number, not 10.6. The nearest valid value is 11"),
        (0, Angle, "nearest valid value is pi/64"),
        ("norml", Literal["normal", "t", "uniform"], "Did you mean 'normal'. Choose from: normal, t, uniform"),
        ("x", Literal["one or more", "a, b"], "Choose from: one or more, a, b"),
        ([1], None, "single value"),
    ],
)
def test_a_bad_value_is_named_with_its_remedy(value, annotation, message):
    with pytest.raises(ExperimentError, match=rf"^grid\.key .*{message}"):
        check("grid.key", value, annotation)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ({"hu": "n"}, "Unknown key figures.a.hu. Did you mean 'hue'"),
        ({1: "n"}, "Unknown key figures.a.1"),
        ({"worst": "maybe"}, "figures.a.worst must be true or false"),
        ({"stage": 3}, "Choose from: 1, 2"),
        ({"kind": "qq", "hue": "alpha"}, "cannot use 'alpha'"),
        ({"at": 3}, "figures.a.at must hold keys and values"),
        ("power", "figures.a must hold keys and values, not 'power'. Its keys are x, hue"),
    ],
)
def test_a_figure_is_checked_against_what_its_kind_declares(node, message):
    with pytest.raises(ExperimentError, match=message):
        check_figures({"a": node}, ["n"])


def test_a_record_has_its_defaults_and_reads_typed_numbers():
    assert Backend.read({"timeout": "1e2"}) == Backend("local", None, 100.0)

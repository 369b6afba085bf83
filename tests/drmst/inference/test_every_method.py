"""One suite for whatever is in the registries of methods and penalties."""

from functools import cache

import invariants
import pytest
from invariants import CHECKS, ROWS, one, run

from drmst import ComparisonError
from drmst.inference.methods import METHODS
from drmst.inference.penalties import PENALTIES

PAIRS = {
    "apart": [("y ~ x", "gaussian"), ("y ~ z + v", "gaussian")],
    "nested": [("y ~ x", "gaussian"), ("y ~ x + z + v", "gaussian")],
    "on a boundary": [("count ~ x", "poisson"), ("count ~ x + z", "negbin")],
    "with extra zeros": [("count ~ x", "poisson"), ("count ~ x", "zeroinfl_poisson")],
    "with zeros by a regressor": [("count ~ x", "poisson"), ("count ~ x", "zeroinfl_poisson", "~ z")],
    "plain losses": [("y ~ x", None), ("y ~ z + v", None)],
}
DEPEND_ON_UNITS = {"mdl"}


@cache
def accepted(**options):
    """Each kind of pair and of rows that is not refused with these options."""
    found = []
    for models in PAIRS.values():
        for rows in ROWS.values():
            try:
                run(models, one(), **rows, **options)
            except ComparisonError:
                continue
            found.append((models, rows))
    assert found, "Add a pair that it accepts to PAIRS."
    return found


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("method", METHODS)
def test_each_method(method, check):
    for models, rows in accepted(method=method):
        check(models, method=method, **rows)


@pytest.mark.parametrize(
    ("penalty", "check"),
    [
        (penalty, check)
        for penalty in PENALTIES
        for check in CHECKS
        if not (penalty in DEPEND_ON_UNITS and check is invariants.units_change_nothing)
    ],
)
def test_each_penalty(penalty, check):
    for models, rows in accepted(method="drmst", penalty=penalty)[: len(ROWS)]:
        check(models, method="drmst", penalty=penalty, **rows)


@pytest.mark.parametrize("method", METHODS)
def test_each_replication_may_have_its_own_tau(method):
    for models, rows in accepted(method=method):
        if rows.get("tau"):
            invariants.a_batch_equals_a_loop(models, method=method, tau="auto")

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

import drmst
from drmst import ComparisonError, Fit
from drmst.extend import METHODS, Method, Outcome, normal_pvalue

LOSS = np.array([0.5, 0.2, 0.9, 0.4])
DATES = pd.to_datetime(["2020-03-01", "2020-01-01", "2020-04-01", "2020-02-01"])


def described():
    return Fit(LOSS, index=DATES, weights=[1, 2, 3, 4], clusters=np.array([0, 0, 1, 1]), time_series=True)


def test_keywords_about_rows_are_gathered():
    fit = pickle.loads(pickle.dumps(described()))
    assert (fit.rows.size, fit.nobs, fit.time_series) == (4, 10, True)
    assert fit.index.equals(DATES)
    assert fit.rows.time_order.tolist() == [1, 3, 0, 2]
    assert Fit(pd.Series(LOSS, DATES)).index.equals(DATES)
    assert Fit(2 * LOSS, rows=fit.rows).rows is fit.rows


def test_replace_changes_only_what_it_names():
    fit = dataclasses.replace(described(), weights=None, name="plain")
    assert (fit.nobs, fit.name, fit.clusters.tolist(), fit.time_series) == (4, "plain", [0, 0, 1, 1], True)
    assert dataclasses.replace(fit, weights=[2, 2, 2, 2]).nobs == 8
    assert dataclasses.replace(Fit(LOSS), loss=LOSS[:3]).nobs == 3
    with pytest.raises(ComparisonError, match="index needs one value for each of the 3 rows"):
        dataclasses.replace(fit, loss=LOSS[:3])
    with pytest.raises(TypeError, match="wieghts"):
        Fit(LOSS, wieghts=LOSS)


@pytest.mark.parametrize("which", [slice(1, None), np.array([3, 3, 0]), np.array([True, False, True, True])])
def test_taking_rows_keeps_their_description_in_step(which):
    whole = described()
    part = whole.take(which)
    assert (part.rows.size, part.nobs) == (3, whole.weights[which].sum())
    assert part.index.equals(DATES[which])
    assert part.clusters.tolist() == whole.clusters[which].tolist()


def test_what_a_new_method_declares_is_obeyed(monkeypatch):
    def sign(contrast, options):
        return Outcome(contrast.mean, contrast.mean, normal_pvalue(contrast.mean))

    new = Method(sign, "a sign", always_selects=True, beside=METHODS["vuong"], fewest_blocks=lambda _: 30, power=None)
    monkeypatch.setitem(METHODS, "new", new)
    a, b = np.random.default_rng(0).normal(size=(2, 40)) ** 2
    result = drmst.compare(a, b, method="new", tau=0)
    assert (result.method, result.two_stage.method) == ("new", "vuong")
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.decision = "A"
    with pytest.raises(ComparisonError, match="Power is not available"):
        drmst.power(result, 100)
    with pytest.raises(ComparisonError, match="no p-value"):
        drmst.compare_many([a, b], method="new")
    with pytest.raises(ComparisonError, match="25 rows are too few"):
        drmst.compare(a[:25], b[:25], method="new", tau=0)

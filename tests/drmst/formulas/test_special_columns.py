"""Columns that a formula reads in a way of their own."""

import numpy as np
import pandas as pd
import pytest
from fitters import df
from pytest import approx
from samples import figures

from drmst import Nonlinear, Regression, compare


def test_lags_follow_a_panels_index():
    index = pd.MultiIndex.from_product([range(60), pd.date_range("2000", periods=5)], names=["unit", "date"])
    panel = df.set_axis(index)
    expected = compare("y ~ one", "y ~ x", data=panel.assign(one=panel.groupby("unit").y.shift()), cluster="unit")
    result = compare("y ~ lag(y)", "y ~ x", data=panel.sample(frac=1, random_state=0), cluster="unit")
    assert (result.nobs, figures(result)) == (240, approx(figures(expected)))


def test_pi_is_a_column_if_there_is_one():
    curve = Nonlinear("y ~ a*x + b*pi", start={"a": 0, "b": 0})
    assert compare(curve, "y ~ 0 + x + z", data=df.assign(pi=df.z)).pvalue == 1
    assert curve.fit(df).params[1] == approx(Regression("y ~ x").fit(df).params[0] / np.pi)


def test_labels_as_a_response():
    data = df.assign(
        answer=np.where(df.binary, "yes", "no"), grade=np.array(["low", "mid", "high"])[df.level.astype(int)]
    )
    for family, label, code in (("logit", "answer", "binary"), ("mnlogit", "grade", "level")):
        results = [compare(f"{y} ~ x", f"{code} ~ z", data=data, family=family) for y in (label, code)]
        assert figures(results[0]) == approx(figures(results[1]), rel=1e-7)
    with pytest.raises(ValueError, match="order"):
        Regression("grade ~ x", "ologit").fit(data)

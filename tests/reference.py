"""Reference values, and the data sets that they were computed on."""

import json
from pathlib import Path

import numpy as np
import statsmodels.api as sm
from pytest import approx


def cases(name):
    return json.loads((Path(__file__).parent / "data" / f"{name}.json").read_text())["cases"]


def load(case):
    df = getattr(sm.datasets, case["dataset"]).load_pandas().data.reset_index(drop=True)
    for name, expression in case["derive"].items():
        df[name] = eval(expression, {"df": df, "np": np})
    return df if case["rows"] is None else df[eval(case["rows"], {"df": df})]


PAIRS = {case["id"]: case for case in cases("model_pairs")}


def assert_matches(compare, case, loss="nll"):
    """`compare(**options)` gives the `golden` and `textbook` figures, to their stated tolerances."""
    entries = [entry for entry in case["expected"]["golden"] if entry["loss"] == loss]
    assert entries
    for entry in entries:
        for penalty, z in entry["z"].items():
            result = compare(method="drmst", penalty=penalty, tau=entry["tau"])
            assert result.nobs == case["n"]
            assert result.difference_test.statistic == approx(z, abs=1e-7)
            assert result.difference_test.pvalue == approx(entry["p_z"][penalty], rel=1e-5, abs=0)
        assert result.variance_test.variance == approx(entry["sigma2"], rel=1e-7)
        assert result.diagnostics.repairs["semidefinite"] == (not entry["B_psd"])
        if entry["tau"]:
            assert result.diagnostics.autocorrelation == approx(entry["r"], abs=1e-7)
        if entry["B_psd"]:
            expected = np.sort(np.abs(entry["eigenvalues"]))
            assert np.sqrt(np.sort(result.variance_test.weights)) == approx(expected, abs=1e-7 * expected[-1])
            assert result.variance_test.pvalue == approx(entry["p_variance"], rel=1e-5, abs=1e-300)
    if loss != "nll":
        return
    textbook = case["expected"]["textbook"]
    for penalty, z in textbook["z"].items():
        result = compare(method="vuong", penalty=penalty, tau=0)
        assert result.difference_test.statistic == approx(-z, abs=1e-7)
    assert result.variance_test.pvalue == approx(textbook["p_variance"], rel=1e-5, abs=1e-300)
    for name in ("aic", "bic"):
        assert result.criteria[name]["interval"] == approx(textbook[f"{name}_ci"], rel=1e-7)
    result = compare(tau=0)
    assert result.method == {"nested": "nested_score", "boundary": "boundary_lr"}.get(case["relation"], "corrected")
    if case["relation"] == "nested":
        result = compare(method="robust_lr", tau=0)
        assert result.difference_test.statistic == approx(-textbook["lr"], rel=1e-7)
        assert result.pvalue == approx(textbook["p_lr"], rel=1e-5, abs=0)

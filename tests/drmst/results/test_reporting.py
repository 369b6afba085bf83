import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import table

import drmst
from drmst import Regression, compare
from drmst.results.style import render

df = table()
AWKWARD = r"<b>$\bad{ 50% | a_b$"


def test_the_first_sentence_names_the_models():
    assert compare("y ~ v", "y ~ x", data=df).summary().startswith('"y ~ x" fits better than "y ~ v" (p = ')
    undecided = compare("v ~ x", "v ~ z", data=df).summary()
    assert undecided.startswith("There is no detectable difference")
    assert "not evidence" in undecided
    assert all(
        part in undecided
        for part in ("corrected", "Golden's stage one", "Golden's stage two", "AIC A - B", "BIC A - B")
    )
    assert "(lognormal)" in compare("positive ~ x", Regression("positive ~ x", "lognormal"), data=df).summary()


def test_json_is_nested_by_field_name():
    result = compare("y ~ x", "y ~ z", data=df, method="drmst", tau=1)
    found = json.loads(result.to_json())
    assert found["variance_test"]["weights"] == result.variance_test.weights.tolist()
    assert found["difference_test"]["interval"] == list(result.difference_test.interval)
    assert (found["decision"], found["tau"], found["penalty"], found["nobs"]) == (result.decision, 1, "bias", 300)


def test_names_stay_text():
    result = compare(Regression("y ~ x", name=AWKWARD), "y ~ z", data=df)
    assert "<b>" not in result._repr_html_() + result.to_markdown()
    assert r"50% \| a\_b" in result.to_markdown()
    assert r"\$\textbackslash{}bad\{ 50\% \textbar{} a\_b\$" in result.to_latex()
    assert render(result.plot(), "png", 40).startswith(b"\x89PNG")


def test_the_plot_and_the_findings_name_a_row_that_drives_the_verdict():
    result = compare("y ~ x", "y ~ z", data=df.assign(y=df.y.mask(df.index == 123, 12)).set_axis(df.index + 1000))
    assert result.plot().axes[0].texts[0].get_text() == "1123"
    assert "Row 1123 alone" in str(result.diagnostics)


def test_conditioning_is_that_of_the_correlation_matrix():
    data = df.assign(close=df.x + 1e-5 * df.v)
    checks = compare("y ~ x + close", "y ~ z", data=data).diagnostics
    r = np.corrcoef(data.x, data.close)[0, 1]
    assert (checks.a.hessian_min_eigenvalue, checks.a.hessian_condition) == approx((1 - r, (1 + r) / (1 - r)), rel=1e-3)
    assert checks.a.gradient_norm < 1e-9
    assert "nearly singular" in str(checks)


def test_subsamples_refit_on_the_first_rows():
    models = "log(positive) ~ x", Regression("positive ~ x + z", "gamma")
    trace = drmst.subsamples(compare(*models, data=df, tau=2), count=3)
    direct = compare(*models, data=df[:200], tau=2)
    row = trace.table.loc[200]
    assert (row["difference"], row["autocorrelation"]) == approx(
        (direct.contrast.mean, direct.diagnostics.autocorrelation)
    )
    assert row["condition_b"] == approx(direct.diagnostics.b.hessian_condition)
    assert len(trace.plot().axes) == 5


def test_the_counter_example_to_a12_is_found():
    noise = np.random.default_rng(0).normal(size=5001) ** 2
    result = compare(noise[1:], noise[:-1], method="drmst", tau=1)
    assert any("-1/(2 tau)" in finding or "Bartlett" in finding for finding in result.diagnostics)
    assert "settles near -1/(2 tau)" in drmst.subsamples(result).findings[0]


def test_tau_sensitivity_repeats_the_test():
    data = table(600).rolling(6).mean().dropna()
    trace = drmst.tau_sensitivity(compare("y ~ x", "y ~ z", data=data, penalty="aic"), [0, 5, 400])
    assert trace.table.loc[5, "pvalue"] == approx(compare("y ~ x", "y ~ z", data=data, penalty="aic", tau=5).pvalue)
    assert trace.table.loc[400, "decision"] == "refused"
    assert len(trace.plot().axes) == 2
    with pytest.raises(ValueError, match="clusters"):
        drmst.tau_sensitivity(compare("y ~ x", "y ~ z", data=df, cluster=np.arange(300) // 3))


def test_tables_ignore_line_breaks_and_the_users_pandas_settings():
    def named(name):
        return compare(Regression("y ~ x", name=name), "y ~ z", data=df)

    expected = named("a_1 & 5%").to_latex()
    with pd.option_context("styler.format.escape", "latex", "styler.latex.environment", "longtable"):
        assert named("a_1 & 5%").to_latex() == expected
    assert "<td>a b; gaussian" in named("a\r\n  b")._repr_html_()

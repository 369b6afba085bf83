"""Formulas mean what they mean in statsmodels and R."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

from drmst import ComparisonError, Nonlinear, Regression, compare, compare_many
from tests.samples import columns, figures, table

df = table()
NUMERIC = ["x", "z", "count", "I(x**2)", "np.log(w)", "center(x)", "I(center(z)**2)", "standardize(z)", "I(male*2)"]
BASES = ["bs(x, df=4)", "bs(z, df=3, degree=2, include_intercept=True)", "cr(z, df=3)", "cc(x, df=3)"]
LEVELLED = ["male", "flag", "g", "ranked", "C(level)", "C(g, Sum)", "I(x > 0)", "I((z > 0) & male)", "I(h == 'b')"]


def draw_table(rng):
    n = int(rng.integers(200, 300))
    data = table(n, int(rng.integers(2**31))).assign(
        male=rng.random(n) < 0.4,
        flag=pd.Series(rng.random(n) < 0.5, dtype=object),
        g=pd.Series(rng.choice(list("abc"), n), dtype=object),
        h=rng.choice(list("ab"), n),
        w=rng.lognormal(size=n),
        ranked=pd.Categorical(rng.choice(["low", "high"], n), ["low", "unused", "high"], ordered=True),
    )
    for name in ("y", "flag", "g"):
        data[name] = data[name].mask(rng.random(n) < rng.choice([0, 0.05]))
    return data.set_axis(rng.permutation(n)) if rng.random() < 0.5 else data


def draw_terms(rng, depth=2):
    if depth == 0 or rng.random() < 0.2:
        return str(rng.choice([NUMERIC, LEVELLED, BASES][rng.choice(3, p=[0.47, 0.47, 0.06])]))
    left, right = draw_terms(rng, depth - 1), draw_terms(rng, depth - 1)
    forms = ["{} + {}", "{} + {}", "({}):({})", "({}) * ({})", "({}) / ({})", "({} + {})**2", "({0}) * ({1}) - ({0})"]
    return str(rng.choice(forms)).format(left, right)


def draw_formula(rng):
    return f"y ~ {rng.choice(['', '', '0 + '])}{draw_terms(rng)} + v{rng.choice(['', '', '', ' - 1'])}"


def log_likelihood(formula, data, *family):
    return -Regression(formula, *family).fit(data).loss.sum()


@pytest.mark.parametrize("seed", range(40))
def test_drawn_formulas_have_the_likelihood_that_statsmodels_finds(seed):
    rng = np.random.default_rng(seed)
    data, formula = draw_table(rng), draw_formula(rng)
    with warnings.catch_warnings(action="ignore"):
        peer = smf.ols(formula, data)
    # Least squares on its design, since its own cut-off lets rounding errors pass for columns.
    scaled = peer.exog / np.maximum(np.linalg.norm(peer.exog, axis=0), 1e-9)
    params, _, rank, _ = np.linalg.lstsq(scaled, peer.endog, 1e-10)
    n, residuals = len(peer.endog), peer.endog - scaled @ params
    fit = Regression(formula).fit(data)
    assert (fit.nobs, fit.n_params) == (n, rank + 1), formula
    if rank == len(params):
        assert -fit.loss.sum() == approx(peer.fit().llf, rel=1e-8), formula
    assert fit.loss.sum() == approx(n / 2 * (np.log(2 * np.pi * np.mean(residuals**2)) + 1), rel=1e-8), formula


@pytest.mark.parametrize("seed", range(15))
def test_weights_equal_repeated_rows_in_drawn_formulas(seed):
    rng = np.random.default_rng(seed)
    data, formula = draw_table(rng), draw_formula(rng) + " + exp(scale(z)) + poly(w, 2)"
    counts = rng.integers(0, 4, len(data))
    repeated = data.iloc[np.repeat(np.arange(len(data)), counts)].reset_index(drop=True)
    got = compare(formula, "y ~ binary", data=data, weights=counts, method="vuong")
    assert figures(got) == approx(figures(compare(formula, "y ~ binary", data=repeated, method="vuong")), rel=1e-5)


def test_a_curve_centres_by_the_weights_and_reads_labels():
    data, counts = df.assign(g=np.where(df.v > 0, "a", "b")), np.arange(300) % 4
    curve = Nonlinear("y ~ a * center(x) + b * exp(scale(z)) * (g == 'a')", start={"a": 0, "b": 0})
    rows = data.loc[data.index.repeat(counts)].reset_index(drop=True)
    rows = rows.assign(c=rows.x - rows.x.mean(), s=np.exp((rows.z - rows.z.mean()) / rows.z.std()) * (rows.v > 0))
    expected = compare("y ~ 0 + c + s", "y ~ v", data=rows, method="vuong")
    assert figures(compare(curve, "y ~ v", data=data, weights=counts, method="vuong")) == approx(figures(expected))


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_booleans_are_factors_however_stored(dtype):
    data = df.assign(male=df.v > 0)
    expected = smf.ols("y ~ male:x", data).fit()
    fit = Regression("y ~ male:x").fit(data.astype({"male": dtype}))
    assert fit.params[:-1] == approx(expected.params.to_numpy())


def test_conditions_are_factors_in_a_batch():
    data = columns((3, 100))
    first = pd.DataFrame({name: column[0] for name, column in data.items()})
    losses = Regression("y ~ I(v > 0):x").fit(data).loss
    assert -losses[0].sum() == approx(smf.ols("y ~ I(v > 0):x", first).fit().llf)


@pytest.mark.parametrize(
    "left", ["y - z", "y + z", "y / positive", "-y", "y - 1", "y^2", "(y - z) * 2", "log(positive) - z"]
)
def test_the_left_side_is_arithmetic(left):
    expected = smf.ols(f"I({left.replace('^', '**').replace('log', 'np.log')}) ~ x", df).fit().llf
    assert log_likelihood(f"{left} ~ x", df) == approx(expected)


@pytest.mark.parametrize("terms", ["I(x > 0 & binary)", "poly(x, 0)", "x | z", "lists", "(x + z)**v"])
def test_what_has_no_clear_meaning_is_refused(terms):
    with pytest.raises(ComparisonError):
        Regression(f"y ~ {terms}").fit(df.assign(lists=[["a"], ["b"]] * 150))


def test_spellings_from_r():
    assert log_likelihood("y ~ poly(x, 2, raw=TRUE)", df) == approx(smf.ols("y ~ x + I(x**2)", df).fit().llf)
    expected = smf.ols("I(y - z) ~ C(level) * x", df).fit().llf
    for factor in ("factor", "as.factor"):
        assert log_likelihood(f"yield - z ~ {factor}(level) * x", df.assign(**{"yield": df.y})) == approx(expected)


@pytest.mark.parametrize(
    "terms",
    [
        "t * z",
        "t + I(t^2)",
        "I(t**3) + np.square(t) + t",
        "t + I((t / 3600)**2)",
        "poly(t, 3, raw=True)",
        "t + z + I(t * z)",
        "C(level) * (t + I(t * t))",
        "0 + C(level) / t",
        "0 + binary + I(1 - binary) + t",
        "t * s * z",
        "I(2 * z) + z * t",
        "lag(t) + lag(t**2)",
    ],
)
@pytest.mark.parametrize("family, response", [("gaussian", "y"), ("poisson", "count")])
def test_the_origin_of_a_timestamp_changes_nothing(terms, family, response):
    near = df.assign(t=(60 * df.x).round(), s=(60 * df.v).round())
    far = near.assign(t=near.t + 1.7e9, s=near.s + 1.6e9)
    got, expected = (Regression(f"{response} ~ {terms}", family).fit(data) for data in (far, near))
    assert got.param_names == expected.param_names
    assert got.loss == approx(expected.loss, rel=1e-6)


def test_coefficients_are_those_of_the_columns_as_written():
    near, shift = df.assign(t=(60 * df.x).round(), copy=2 * df.z), 1.7e9
    _, z, t, square, both = Regression("y ~ copy + t + I(t**2) + t:copy").fit(near).params[:-1]
    got = Regression("y ~ copy + z + t + I(t**2) + t:z").fit(near.assign(t=near.t + shift)).params[1:-1]
    assert got == approx([z - shift * both, t - 2 * shift * square, square, 2 * both])


def test_powers_of_a_timestamp_in_a_batch_and_nested():
    data = columns((3, 100))
    near, far = ({**data, "t": (60 * data["x"]).round() + shift} for shift in (0, 1.7e9))
    got, expected = (compare("y ~ t", "y ~ t + I(t**2)", data=part) for part in (far, near))
    assert (got.method, got.pvalue) == (expected.method, approx(expected.pvalue))


def test_family_goes_to_the_models_that_state_none():
    def curve(column, **own):
        return Nonlinear(f"binary ~ a + b * {column}", start={"a": 0, "b": 0}, **own)

    expected = compare("binary ~ x", "binary ~ z", data=df, family="logit", method="vuong")
    for pair in (
        (curve("x"), curve("z")),
        (curve("x"), "binary ~ z"),
        (Regression("binary ~ x"), curve("z", family="logit")),
        (curve("x", family="logit"), smf.logit("binary ~ z", df).fit(disp=0)),
    ):
        assert figures(compare(*pair, data=df, family="logit", method="vuong")) == approx(figures(expected))
    mixed = compare("positive ~ x", Regression("positive ~ x"), data=df, family="gamma")
    stated = compare(Regression("positive ~ x", "gamma"), "positive ~ x", data=df)
    assert figures(mixed) == approx(figures(stated))
    for family in ("probit", "gaussian"):
        with pytest.raises(ComparisonError, match="applies to none"):
            compare_many([curve("x", family="logit"), Regression("binary ~ z", "logit")], data=df, family=family)


SUM = f"({'+'.join(f'x{j}' for j in range(40))})"


@pytest.mark.parametrize("terms", [f"{SUM}**4", f"{SUM}^9", ":".join([SUM] * 4), "*".join(f"x{j}" for j in range(17))])
def test_a_formula_that_explodes_is_refused_in_little_memory(terms):
    Regression("y ~ x")
    tracemalloc.start()
    with pytest.raises(ComparisonError, match="limit of 2,000"):
        Regression(f"y ~ {terms}")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_many_levels_are_refused_before_they_are_built():
    data = df.assign(**{f"b{j}": df.x > j / 30 for j in range(30)})
    for terms in (":".join(f"b{j}" for j in range(30)), "C(count):C(round):C(level):bs(x, df=99)"):
        with pytest.raises(ComparisonError, match="parameters"):
            Regression(f"y ~ {terms}").fit(data.assign(round=np.arange(300) % 100))


@pytest.mark.parametrize(
    "spelling, cause",
    [(form, "unit") for form in ("{} kg", "{}kg", "{}.5 m/s", "{}\u00b0C", "EUR {}", "${}k", "5 ft {} in", "{} m2")]
    + [(form, "dates") for form in ("2020-01-1{}", "1{}/3/2020", "Jan 1{}, 2020", "201{}Q1", "201{}-05", "Mar-1{}")],
)
def test_quantities_and_dates_in_text_are_not_dummies(spelling, cause):
    data = df.assign(g=[spelling.format(row % 6) for row in range(300)])
    with pytest.raises(ComparisonError, match=cause):
        Regression("y ~ g").fit(data)
    assert Regression("y ~ C(g)").fit(data).n_params == Regression("y ~ g").fit(data.astype({"g": "category"})).n_params


@pytest.mark.parametrize(
    "labels",
    [
        "1st|2nd|3rd|4th|5th|6th",
        "18-24|25-34|35-44|45+",
        "1 to 5 years|6 to 9 years|10 to 20 years",
        "Jan|Feb|Mar",
        "site 1|site 2|site 3",
        "1a|2a|3a|1b",
        "1 low|2 middle|3 high",
        "36 months|60 months",
        "Q1|Q2|Q3|Q4",
    ],
)
def test_ordinary_labels_are_categories(labels):
    levels = labels.split("|")
    assert Regression("y ~ g").fit(df.assign(g=np.resize(levels, 300))).n_params == len(levels) + 1


def test_columns_of_dates_and_durations_are_days():
    days = np.arange(300) % 40 + 1
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    for column in (dates, dates.date, dates.to_period("D"), dates.tz_localize("UTC")):
        assert log_likelihood("y ~ d", df.assign(d=column)) == approx(log_likelihood("y ~ d", df.assign(d=days)))
    waits = df.assign(d=pd.to_timedelta(days, "D"))
    assert log_likelihood("y ~ log(d)", waits) == approx(log_likelihood("y ~ log(d)", df.assign(d=days)))

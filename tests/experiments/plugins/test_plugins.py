import textwrap

import pandas as pd
import pytest
from pytest import approx
from running import NO_FIGURES, ROOT, load, run, start

from experiments.cli import main
from experiments.config.catalogue import Catalogue
from experiments.config.resolve import resolve

MODULE = """
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf

import drmst
from experiments import batched

def plain(rng, n, beta=0.5, label="", broken=0.0):
    x_a, x_b, e = rng.standard_normal((3, n))
    if rng.random() < broken:
        raise RuntimeError("<unlucky>")
    return pd.DataFrame({"x_a": x_a, "x_b": x_b, "y": 0.5 * x_a + beta * x_b + e})

@batched
def local(rng, replications, n):
    x_a, x_b, e = rng.standard_normal((3, replications, n))
    return {"x_a": x_a, "x_b": x_b, "y": 5 / np.sqrt(n) * x_a + e}

def gap(n, beta, **others):
    return 0.5 * np.log((1 + beta**2) / 1.25)

def fitted(data):
    if data["y"][0] > 2:
        raise ZeroDivisionError("in the fit")
    return smf.ols("y ~ x_a", data).fit(), smf.ols("y ~ x_b", data).fit()

def akaike(fit):
    return fit.n_params / fit.nobs

def automatic(a, b, tau):
    return drmst.compare(a, b, tau=tau)

def vandal(a, b, tau):
    a.loss[:] = 0
    return 1, 1

def losses(data):
    data["y"] -= data["x_a"] / 2
    return data["y"] ** 2, (data["y"] + (data["x_a"] - data["x_b"]) / 2) ** 2

def labelled(rng, n, **unused):
    data = plain(rng, n)
    return data.assign(g=np.where(data.x_b > 0, "up", "down"))

def trending(rng, n):
    x, e = rng.standard_normal((2, n))
    return {"x": x, "y": 2 * np.arange(n) / n + 0.3 * x + e}

def on_position(data):
    data["t"] = np.arange(len(data["y"]))
    return drmst.Regression("y ~ t").fit(data), drmst.Regression("y ~ x").fit(data)

def wrapped(a, b, tau):
    return drmst.compare(a, b, tau=tau, penalty="aic")
"""


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my, 'own' études")
    (folder / "mine.py").write_text(MODULE)
    return "--config-dir", str(folder), "dgp._target_=mine.plain", "grid.n=40", "replications=200", "n_jobs=1"


KNOWN = "dgp.risk_gap=mine.gap", NO_FIGURES


def test_the_worked_example(tmp_path):
    example = ROOT / "docs/example"
    assert (
        sum(len(path.read_text().splitlines()) for path in (example / "outliers.py", example / "sweep/outliers.yaml"))
        < 60
    )
    process = start(
        "run",
        "--config-dir",
        example,
        "+sweep=outliers",
        "replications=200",
        "grid.n=200",
        "n_jobs=2",
        "output_dir=out",
        cwd=tmp_path,
    )
    out, err = process.communicate()
    assert process.returncode == 0, err
    rates = load(tmp_path / "out").sel(n=200)
    assert rates["truth"].values.tolist() == ["unclear", "B"]
    assert rates["type1_rate"].isnull().all()
    assert (rates["power"].sel(beta_b=0.9) > 0.5).all()
    assert "too near zero" in out


def test_plain_penalties_and_methods_equal_the_built_in_ones(tmp_path, own):
    choices = "methods=[drmst,{_target_:mine.wrapped}]", "penalties=[aic,{_target_:mine.akaike}]"
    counts = run(tmp_path, *own, *KNOWN, "pair.a='y ~ x_a'", "pair.b='y ~ x_b + I(x_b**2)'", *choices)[
        "pvalue_a_counts"
    ].squeeze()
    assert counts.sum() > 0
    assert (counts == counts[0, 0]).all()


def test_plain_methods_see_the_models_and_cannot_spoil_them(tmp_path, own):
    methods = "methods=[{_target_:mine.vandal},auto,{_target_:mine.automatic}]"
    power = run(tmp_path, *own, *KNOWN, "pair=nested", methods)["p_select_b"].values.ravel()
    assert power[1] == power[2] > 0.5


@pytest.mark.parametrize(
    "settings",
    [
        ["pair._target_=mine.losses"],
        ["dgp._target_=mine.labelled", "dgp.risk_gap=null", "pair.a='y ~ x_a'", "pair.b='y ~ g'"],
    ],
)
def test_plain_losses_and_labels_work_under_the_defaults(tmp_path, own, settings):
    assert run(tmp_path, *own, *KNOWN, *settings)["p_failed"].item() == 0


def test_a_gap_that_joining_would_distort_is_not_classified(tmp_path, own):
    rates = run(
        tmp_path, *own, "dgp._target_=mine.trending", "pair._target_=mine.on_position", "grid.n=200", NO_FIGURES
    )
    assert rates["truth"].item() == "unclear"
    assert rates["risk_gap"].item() < 0


def test_a_failed_extension_does_not_shut_out_the_finished_run(tmp_path, own):
    arguments = *own, *KNOWN, "pair=linear"
    run(tmp_path, *arguments, "grid.broken=0")
    assert main(["run", f"output_dir={tmp_path}", *arguments, "grid.broken=[0,1]"]) == 2
    assert run(tmp_path, *arguments, "grid.broken=[0,0.1]").sizes["broken"] == 2


def test_typed_settings_replace_those_of_a_users_files(tmp_path):
    files = {
        "sweep/one": "# @package _global_\ndgp: regression\npair: {a: y ~ 1}\ngrid: {n: {from: 5, to: 9, count: 3}}",
        "pair/same": "a: y ~ x_a\nb: y ~ x_a",
        "penalty/half": "_target_: math.sqrt",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / f"{name}.yaml").write_text(text)

    def study(*settings, name="error_rates"):
        return resolve(settings, Catalogue([tmp_path])).config.studies[name]

    node = study("+sweep=one", "dgp=logistic", "pair=same", "grid.n=50,60", "penalty=half")
    assert node["dgp"]["_target_"].endswith("Logistic")
    assert (node["pairs"], node["grid"]["n"]) == ({"same": {"a": "y ~ x_a", "b": "y ~ x_a"}}, [50, 60])
    assert node["penalties"] == [{"name": "half", "_target_": "math.sqrt"}]
    grid = study("+sweep=nonnested", "studies.consistency.grid.n=70", "grid.n=40", "grid.gap=zero", name="consistency")[
        "grid"
    ]
    assert (grid["n"], list(grid["gap"])) == (70, ["zero"])
    assert {tied["n"] for tied in study("+sweep=league", "grid.n=100", name="linear")["grid"]["design"].values()} == {
        100
    }


def test_a_gap_is_estimated_at_the_cells_own_n(tmp_path, own):
    rates = run(tmp_path, *own, "dgp._target_=mine.local", "pair=least_squares", NO_FIGURES).squeeze()
    assert float(rates["risk_gap"]) == approx(-25 / 40, abs=5 * float(rates["risk_gap_mcse"]))


def test_exceptions_are_counted_and_replayed(tmp_path, own, capsys):
    rates = run(tmp_path, *own, *KNOWN, "pair._target_=mine.fitted", "grid.broken=[0,0.1]").squeeze()
    failed = rates["failures"].sel(cause="error").values
    assert 0 < failed[0] < 25 and failed[0] < failed[1] < 60
    assert (rates["statistic_counts"].sum("statistic_bin") == 200 - failed).all()
    assert "&lt;unlucky&gt;" in (page := (tmp_path / "report.html").read_text()) or "in the fit" in page
    assert main(["replay", str(tmp_path), *own[:2], "broken=0", f"replication={int(rates['first_failure'][0])}"]) == 0
    assert "ZeroDivisionError: in the fit" in capsys.readouterr().out


def test_a_cell_where_all_fail_stops_the_run(tmp_path, own, capsys):
    assert (
        main(["run", *own, *KNOWN, "pair=linear", "grid.broken=[0,1]", "replications=1e7", f"output_dir={tmp_path}"])
        == 2
    )
    assert "broken=1. The first error: RuntimeError: <unlucky>" in capsys.readouterr().err


def test_labels_stay_text(tmp_path, own):
    labels = ["=1+1", "<script>$\\oops{$_%"]
    run(tmp_path, *own, KNOWN[0], "pair=linear", f"grid.label={labels}".replace("\\\\", "\\"))
    assert "<script>" not in (tmp_path / "report.html").read_text()
    assert pd.read_csv(tmp_path / "tables/error_rates.csv")["label"].tolist() == ["'=1+1", labels[1]]
    assert r"\$\textbackslash{}oops\{\$\_\%" in (tmp_path / "tables/error_rates.tex").read_text()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("mine", "replications: 5", "@package _global_"),
        ("nonnested", "# @package _global_", "already a sweep"),
        ("mine", "# @package _global_\nreplicatons: 5", "Did you mean 'replications'"),
        ("mine", "# @package _global_\nstudies: {a: {gird: {}}}", "Did you mean 'grid'"),
        ("mine", "# @package _global_\nstudies: {../a: {}}", "names a file"),
        ("mine", "# @package _global_\ndgp: {_target_: absent.f}\npair: linear", "Cannot load"),
        ("mine", "# @package _global_\npair: {a: 'y ~ I(exec(1))', b: y ~ x_b}", "only arithmetic"),
        ("mine", "# @package _global_\ngrid: {n: [1,", "Cannot read"),
    ],
)
def test_mistakes_in_a_users_sweep(tmp_path, capsys, name, text, message):
    (tmp_path / "sweep").mkdir()
    (tmp_path / f"sweep/{name}.yaml").write_text(textwrap.dedent(text))
    assert main(["run", "--config-dir", str(tmp_path), f"+sweep={name}", "--dry-run"]) == 2
    assert message in capsys.readouterr().err

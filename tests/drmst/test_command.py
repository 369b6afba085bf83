import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import table

import drmst
from drmst.cli import main

df = table(60)[["y", "x", "z"]].round(4).assign(group=["north", "south", "east"] * 20)
FORMULAS = ["--a", "y ~ x + group", "--b", "y ~ z"]
EXPECTED = drmst.compare("y ~ x + group", "y ~ z", data=df).difference_test.statistic
CSV = df.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)


@pytest.fixture
def run(tmp_path, capsys):
    def command(content, *options, name="data.csv"):
        path = tmp_path / name
        content(path) if callable(content) else path.write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        status = main(["compare", str(path), *FORMULAS, "--json", *options])
        out, err = capsys.readouterr()
        return (json.loads(out) if status == 0 else None), err

    return command


SAME = {
    "plain": CSV,
    "byte order mark and CRLF": "\ufeff" + CSV.replace("\n", "\r\n"),
    "tabs": df.to_csv(index=False, sep="\t"),
    "semicolons and decimal commas": df.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": df.to_csv(index=False, decimal=","),
    "a title and empty rows": "Survey, wave 2\n\n" + HEADER + "\n,,,\n" + BODY + "\n\n",
    "Excel's hint": "sep=;\n" + df.to_csv(index=False, sep=";"),
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spaces and capitals": HEADER.upper().replace(",", " , ")
    + "\n"
    + BODY.replace(",", " , ").replace("north", "North", 3),
    "an unnamed index": df.to_csv(),
    "a typeset minus": CSV.replace("-", "\u2212"),
    "rows with missing values": CSV + "NA,1,2,north\n1,.,2,east\n3,1,2\n",
}


@pytest.mark.parametrize("name", SAME)
def test_text_as_people_save_it(run, name):
    result, err = run(SAME[name])
    assert result["difference_test"]["statistic"] == approx(EXPECTED, rel=1e-12)
    assert "Read 6" in err


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("data.xlsx", lambda path: df.to_excel(path, startrow=2, startcol=1, index=False)),
        ("data.DTA", lambda path: df.to_stata(path, write_index=False)),
        ("data.parquet", lambda path: df.set_index("group").to_parquet(path)),
    ],
)
def test_other_formats(run, name, write):
    assert run(write, name=name)[0]["difference_test"]["statistic"] == approx(EXPECTED, rel=1e-12)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CSV + "1,two,3,east\n", [], "'two' in row 62"),
        (CSV + "1,2,5,3,east\n", [], "more cells than column names in row 62"),
        (CSV + '1,2,"3,east\n', [], "Check its quotes"),
        (CSV.replace("y,x,z", "y,x,x"), [], "2 columns named 'x'"),
        (CSV.replace("group", "groups"), [], "Did you mean 'groups'"),
        (
            df.assign(x=np.arange(60) / 7 + 1)
            .to_csv(index=False, sep=";", float_format="%.3f", columns=["x"])
            .replace("\n", ";1;2;a\n")
            .replace("x;1;2;a", "x;y;z;group"),
            [],
            "--decimal",
        ),
        (CSV.replace("east", "\u00f6st").encode("cp1252"), [], "--encoding"),
        (CSV.encode("utf-16"), [], "--encoding"),
        ("", [], "is empty"),
        (HEADER, [], "no rows"),
        (CSV, ["--a", "y ~ I(open('x'))"], "only arithmetic"),
        (CSV, ["--tau", "many"], "whole number"),
        (CSV, ["--time", "group"], "not a date"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_bad_input_gets_one_line(run, content, options, message):
    result, err = run(content, *options)
    assert result is None
    assert message in err.splitlines()[-1]
    assert err.splitlines()[-1].startswith("error: ")


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%b %d, %Y", "%Y%m%d", "quarters"]
)
def test_time_orders_the_rows(run, spelling):
    dates = (
        pd.period_range("1999Q3", periods=60, freq="Q").astype(str)
        if spelling == "quarters"
        else pd.date_range("1999-11-03", periods=60, freq="5D").strftime(spelling)
    )
    result, _ = run(
        df.assign(when=dates).sample(frac=1, random_state=0).to_csv(index=False), "--time", "when", "--b", "y ~ lag(y)"
    )
    assert result["pvalue"] == approx(drmst.compare("y ~ x + group", "y ~ lag(y)", data=df).pvalue)


def test_identifiers_and_months_are_not_numbers(run):
    months = pd.period_range("1999-01", periods=60, freq="M").strftime("%m.%Y")
    ordered = run(df.assign(when=months).to_csv(index=False), "--time", "when", "--b", "y ~ lag(y)")[0]
    assert ordered["pvalue"] == approx(drmst.compare("y ~ x + group", "y ~ lag(y)", data=df).pvalue)
    ids = [f"1.{k // 2}" for k in range(60)]
    clustered = run(df.assign(id=ids).to_csv(index=False), "--cluster", "id")[0]
    assert clustered["pvalue"] == approx(drmst.compare("y ~ x + group", "y ~ z", data=df, cluster=ids).pvalue)


def test_stata_labels_make_categories_only_if_every_value_has_one(run):
    coded = df.assign(group=df.group.astype("category"), count=np.arange(60) % 9)
    result, _ = run(
        lambda path: coded.to_stata(path, value_labels={"count": {0: "none"}}), "--b", "y ~ count", name="d.dta"
    )
    assert result["pvalue"] == approx(drmst.compare("y ~ x + group", "y ~ count", data=coded).pvalue)


def test_dates_whose_order_is_ambiguous_are_refused(run):
    dates = [f"{day}/{month}/2020" for month in range(1, 7) for day in range(1, 11)]
    assert "day first or month first" in run(df.assign(when=dates).to_csv(index=False), "--time", "when")[1]


def test_text_output_and_a_figure(tmp_path, capsys):
    (tmp_path / "d.csv").write_text(CSV + ",1,2,east\n")
    assert main(["compare", str(tmp_path / "d.csv"), *FORMULAS, "--plot", str(tmp_path / "rows.png")]) == 0
    out = capsys.readouterr().out
    assert out.startswith("Read 61 rows and 4 columns")
    assert "missing values in y (row 62)" in out
    assert (tmp_path / "rows.png").stat().st_size > 10_000

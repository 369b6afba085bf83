"""A file gives the clean file's result, or a message with the cause."""

import gzip
import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from samples import table

import drmst
from drmst.cli import main
from drmst.files import sources
from drmst.files.columns import Roles
from drmst.files.reading import ReadOptions, read_table

N = 120
df = table(N)[["y", "x", "z"]].round(4)
THIRDS = np.arange(N) % 3


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        if isinstance(content, str | bytes):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        elif name.endswith(".xlsx"):
            content.to_excel(path, index=False)
        elif name.endswith(".parquet"):
            content.to_parquet(path)
        elif name.endswith(".dta"):
            content.to_stata(path, write_index=False)
        else:
            content.to_csv(path, index=False, sep="\t" if ".tsv" in name else ",")
        return path

    return write


@pytest.fixture
def run(save, capsys):
    """The statistic, or the message."""

    def command(content, a="y ~ x", *options, name="data.csv"):
        status = main(["compare", str(save(content, name)), "--a", a, "--b", "y ~ z", "--json", *options])
        out, err = capsys.readouterr()
        return err.splitlines()[-1] if status else json.loads(out)["difference_test"]["statistic"]

    return command


def clean(a="y ~ x", data=df, **options):
    return approx(drmst.compare(a, "y ~ z", data=data, **options).difference_test.statistic, rel=1e-9)


def with_remarks(remarks, separator=",", place=3, data=df):
    rows = [list(data.columns), *data.astype(str).values.tolist()]
    for line, row in enumerate(rows, 1):
        row.insert(place, remarks.get(line, "remark"))
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("place", [0, 1, 3])
@pytest.mark.parametrize(
    "remarks",
    [{12: '"as told', 42: '"as told'}, {12: '"', 13: '"'}, {12: '"open', 90: 'a 12"'}, {12: '"never closed'}],
    ids=["two open", "ditto", "inches", "one"],
)
def test_stray_quotes_are_named_by_line(run, remarks, place, separator):
    assert "on line 12 " in run(with_remarks(remarks, separator, place))


@pytest.mark.parametrize("remark", ['"two\nlines"', '"1, 2, 3\nand, more"', '"say ""no"""', '12" pipe', '"Bo" Jones'])
def test_proper_quotes_are_read(run, remark):
    assert run(with_remarks({12: remark, 42: remark})) == clean()


def test_lines_are_counted_past_a_cell_of_two_lines(run):
    assert f"row {N + 3}" in run(with_remarks({12: '"two\nlines"'}) + "1,two,3,remark\n")


SHOPS = (df + 5).round(4).assign(name=[f"shop {k}" for k in range(N)])


def summary(label, how="sum", rows=SHOPS):
    return pd.DataFrame([{**rows[["y", "x", "z"]].agg(how).round(4), "name": label}])


@pytest.mark.parametrize(
    ("parts", "row"),
    [
        ([SHOPS, summary("Total")], N + 2),
        ([SHOPS, summary(None)], N + 2),
        ([SHOPS, summary("\u5408\u8ba1")], N + 2),
        ([SHOPS, summary("Average", "mean")], N + 2),
        ([SHOPS, summary("Total").round(0)], N + 2),
        ([SHOPS, summary("Median", "median")], N + 2),
        ([SHOPS, summary("Total", rows=SHOPS[:70])], N + 2),
        ([summary("World"), SHOPS], 2),
        ([SHOPS[:50], summary("World"), SHOPS[50:]], 52),
        ([SHOPS[:60], summary("North", rows=SHOPS[:60]), SHOPS[60:], summary("South", rows=SHOPS[60:])], 62),
    ],
)
@pytest.mark.parametrize("name", ["data.csv", "data.xlsx"])
def test_totals_are_refused(run, parts, row, name):
    message = run(pd.concat(parts), name=name)
    assert "totals or averages" in message
    assert f" {row}," in message


def test_a_shop_may_be_called_total(run):
    assert run(SHOPS.replace({f"shop {N - 1}": "Total"})) == clean(data=SHOPS)


def test_ordinary_tables_have_no_totals(save):
    rng = np.random.default_rng(3)
    draws = [
        lambda n: rng.normal(size=n).round(rng.integers(5)),
        lambda n: rng.poisson(rng.choice([0.1, 3, 500]), n),
        lambda n: (100 * rng.pareto(0.7, n)).round(),
        lambda n: rng.integers(2, size=n),
        lambda n: np.arange(n),
        lambda n: rng.normal(size=n).cumsum(),
    ]
    for _ in range(100):
        n, names = rng.choice([8, 21, 60, 400]), list("abcd"[: rng.integers(2, 5)])
        data = pd.DataFrame({name: draws[rng.integers(len(draws))](n) for name in names})
        assert len(read_table(save(data), Roles(names, set()), ReadOptions()).table) == n


@pytest.mark.parametrize(
    ("spelling", "step"),
    [
        *((spelling, "MS") for spelling in ("%m.%y", "%d%m%Y", "%m%Y", "%m%y", "%y%m", "%m%d%y")),
        *((spelling, "D") for spelling in ("%d%m%Y", "%m%d%Y", "%d%m%y", "%d.%m")),
        ("%d%m%Y%H%M", "7h"),
        ("%Y%d%m", "D"),
        ("%j%Y", "D"),
    ],
)
def test_dates_spelt_as_numbers_are_not_sorted_as_numbers(run, spelling, step):
    dates = pd.date_range("1995-12-20", periods=N, freq=step).strftime(spelling)
    assert "'t' seems to hold dates" in run(df.assign(t=dates), "y ~ lag(y)", "--time", "t")


@pytest.mark.parametrize("first", [1995, 2000, 2001, 2013])
@pytest.mark.parametrize("spelling", ["{m:02}.{y:02}", "{m}{y:02}", "{Y}.{m}", "{Y}{m}", "{m:02}/{y:02}", "{b}-{y:02}"])
def test_months_are_ordered_or_refused(run, spelling, first):
    months = pd.date_range(str(first), periods=N, freq="MS")
    dates = [spelling.format(m=t.month, y=t.year % 100, Y=t.year, b=t.month_name()[:3]) for t in months]
    found = run(df.assign(t=dates), "y ~ lag(y)", "--time", "t")
    assert "'t'" in found if isinstance(found, str) else found == clean("y ~ lag(y)")


@pytest.mark.parametrize(
    "times",
    [
        np.arange(N),
        1900 + np.arange(N),
        1990 + np.arange(N) / 4,
        (1990 + np.arange(N) / 12).round(2),
        1 + np.arange(N) / 100,
        1 + np.arange(N) / 10,
        101 + np.arange(N),
        10**18 + np.arange(N),
        np.random.default_rng(0).integers(1, 9, N).cumsum(),
        pd.date_range("2001-01-01", periods=N, freq="B").strftime("%y%m%d"),
        pd.date_range("1995-01-01", periods=N, freq="MS").strftime("%Y.%m"),
        pd.date_range("2000-11-01", periods=N).strftime("%Y%j"),
        pd.period_range("1990Q1", periods=N, freq="Q").strftime("%q.%Y"),
    ],
    ids=lambda times: str(times[1]),
)
def test_numbers_that_are_times(run, times):
    shuffled = df.assign(t=times).sample(frac=1, random_state=0)
    assert run(shuffled, "y ~ lag(y)", "--time", "t") == clean("y ~ lag(y)")


@pytest.mark.parametrize(
    "labels",
    [
        ["AA", "Aa", "aa"],
        ["1", "01", "001"],
        ["1.1", "1.10", "1.2"],
        ["-", "+", "++"],
        [str(10**18 + k) for k in range(3)],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("name", ["data.csv", "data.tsv", "data.xlsx", "data.parquet", "data.dta"])
def test_distinct_labels_stay_distinct(run, labels, name):
    typed = df.assign(g=np.array(labels)[THIRDS])
    assert run(typed, "y ~ x + C(g)", name=name) == clean("y ~ x + C(g)", df.assign(g=THIRDS))


@pytest.mark.parametrize("spelling", ["1.{}", "90000000000000000{:02}", "7000000000000000000000{:02}"])
@pytest.mark.parametrize("name", ["data.csv", "data.tsv"])
def test_distinct_clusters_stay_distinct(run, spelling, name):
    ids = np.arange(N) % 40
    typed = df.assign(g=[spelling.format(k) for k in ids])
    assert run(typed, "y ~ x", "--cluster", "g", name=name) == clean(cluster=ids)


def test_identifiers_that_lost_digits_are_refused(run):
    assert "too long" in run(df.assign(g=10**18 + 1000 * THIRDS), "y ~ C(g)", name="data.xlsx")
    assert "too long" in run(df.assign(g=np.array(["1.23457E+18", "1.23458E+18", "7"])[THIRDS]), "y ~ C(g)")


@pytest.mark.parametrize("pair", [("mW", "MW"), ("Co", "CO"), ("Aaa", "AAA")])
def test_codes_that_differ_by_case_are_not_merged(run, pair):
    assert "--similar-labels" in run(df.assign(g=np.where(np.arange(N) % 6, *pair)), "y ~ x + g")


def test_labels_that_could_be_one_or_two_need_the_option(run):
    typed, a = df.assign(g=np.array(["b", "B", "c"])[THIRDS]), "y ~ x + g"
    assert "--similar-labels" in run(typed, a)
    assert run(typed, a, "--similar-labels", "distinct") == clean(a, typed)
    assert run(typed, a, "--similar-labels", "same") == clean(a, typed.replace("B", "b"))


@pytest.mark.parametrize(
    ("usual", "slip"),
    [
        ("north", "NORTH"),
        ("north", "North"),
        ("north", "north."),
        ("north", "\uff4e\uff4f\uff52\uff54\uff48"),
        ("F", "f"),
        ("S\u00e3o Paulo", "Sa\u0303o Paulo"),
        ("S\u00e3o Paulo", "S\u00e3o\u00a0Paulo"),
        ("S\u00e3o Paulo", "S\u00c3O  PAULO\u200b"),
        ("d'Ivoire", "d\u2019Ivoire"),
        ("Stra\u00dfe", "STRASSE"),
    ],
)
@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_a_label_typed_now_and_then_another_way_is_one(run, usual, slip, name):
    tidy = df.assign(g=np.array([usual, "east", "west"])[THIRDS])
    typed = tidy.assign(g=tidy.g.mask(np.arange(N) % 30 == 0, slip).astype("category"))
    assert run(typed, "y ~ x + g", name=name) == clean("y ~ x + g", tidy)


@pytest.mark.parametrize("name", ["data.csv", "data.tsv", "data.xlsx", "data.parquet"])
@pytest.mark.parametrize("gap", [False, True])
def test_true_and_false_are_booleans(save, name, gap):
    flags = pd.array([None if gap and k == 5 else k % 3 == 0 for k in range(N)], "boolean")
    read = read_table(save(df.assign(b=flags), name), Roles(["b", "y"], set()), ReadOptions()).table.b
    assert read.dtype.kind == "b"
    assert read.astype("boolean").array.equals(flags)


@pytest.mark.parametrize(
    ("spelling", "cause"),
    [("{} kg", "unit"), ("{}\u00a0\u00b0C", "unit"), ("2020-01-{}", "dates"), ("{}.01.2020", "dates")],
)
@pytest.mark.parametrize("name", ["data.csv", "data.xlsx", "data.parquet"])
def test_quantities_and_dates_are_dummies_only_on_request(run, spelling, cause, name):
    typed = df.assign(m=[spelling.format(10 + k % 12) for k in range(N)])
    assert cause in run(typed, "y ~ x + m", name=name)
    assert run(typed, "y ~ x + C(m)", name=name) == clean("y ~ x + C(m)", df.assign(m=np.arange(N) % 12))


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%Y%m", "%Y.%m", "%y%m", "%y%m%d", "%Y%m%d"])
def test_a_lag_does_not_step_over_an_absent_month(run, spelling):
    months = pd.date_range("2001-01-01", periods=N, freq="MS")
    lagged = df.assign(before=df.y.shift().to_numpy()).drop(df.index[[0, 50, 51]])
    typed = df.assign(t=months.strftime(spelling)).drop(df.index[50])
    assert run(typed, "y ~ lag(y)", "--time", "t", "--tau", "0") == clean("y ~ before", lagged, tau=0)


def test_parquet_keeps_nulls_and_dates(run):
    days = np.arange(N) % 12
    data = df.assign(g=np.array(["p", "q", None])[THIRDS], d=days)
    stored = data.assign(d=(pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).date)
    assert run(stored, "y ~ g + d", name="data.parquet") == clean("y ~ g + d", data)


@pytest.mark.parametrize("name", ["d.csv.gz", "d.CSV.GZ", "d.tsv.bz2", "d.csv.xz", "d.zip", "d.csv.tar.gz"])
def test_compressed_files(run, name):
    assert run(df, name=name) == clean()


def test_a_file_that_explodes_is_refused(run, monkeypatch):
    monkeypatch.setattr(sources, "ALWAYS_UNPACKED", 2**20)
    assert "Unpack it first" in run(gzip.compress(b"0,0,0\n" * 10**6), name="d.csv.gz")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar"])
def test_an_archive_holds_one_file_that_does_not_explode(run, monkeypatch, tmp_path, kind):
    def packed(what):
        path = Path(shutil.make_archive(tmp_path / "packed", kind, folder, what))
        return run(path.read_bytes(), name=f"d.{path.name.partition('.')[2]}")

    (folder := tmp_path / "files").mkdir()
    (folder / "a.csv").write_bytes(b"0,0,0\n" * 10**6)
    (folder / "b.csv").write_bytes(b"0,0,0\n")
    monkeypatch.setattr(sources, "ALWAYS_UNPACKED", 2**20)
    monkeypatch.setattr(sources, "MAX_GROWTH", 0)
    assert "Unpack it first" in packed("a.csv")
    assert "files, not one" in packed(".")


def test_a_line_of_spaces_is_empty(run):
    lines = df.assign(t=range(N))[["t", "y", "x", "z"]].to_csv(index=False, sep="\t").replace("\n", "\n   \n", 3)
    assert run(lines, "y ~ lag(y)", "--time", "t") == clean("y ~ lag(y)")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.sav", b"$FL2\xff", "an SPSS file"),
        ("d.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "save the data as CSV"),
        ("d.xls", b"y\tx\tz\n1\t2\t3\n", "not a workbook"),
        ("d.xlsx", b"", "is empty"),
        ("d.csv", b"y,x,z\n1,2,3\0\n", "NUL byte on line 2"),
        ("d.csv.gz", b"y,x,z\n1,2,3\n", "Not a gzipped file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_messages_are_true_of_the_file(run, name, content, message):
    found = run(content, name=name)
    assert message.lower() in found.lower()
    assert ".[files]" not in found


def test_standard_input_is_named(capsys):
    assert main(["compare", "-", "--a", "y ~ x", "--b", "y ~ z"]) == 2
    assert "standard input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "escape"),
    [([], r"\u03b2"), (["--json"], r"\u03b2"), (["--markdown"], "&#946;"), (["--latex"], r"\symbol{946}")],
)
def test_a_console_without_greek_gets_its_verdict(save, monkeypatch, options, escape):
    out, err = (io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) for _ in range(2))
    monkeypatch.setattr(sys, "stdout", out)
    monkeypatch.setattr(sys, "stderr", err)
    path = save(df.rename(columns={"x": "\u03b2"}))
    assert main(["compare", str(path), "--a", "y ~ \u03b2", "--b", "y ~ z", *options]) == 0
    assert escape in out.buffer.getvalue().decode("cp1252")

"""lag() goes by the calendar, with every kind of index."""

import json

import numpy as np
import pandas as pd
import pytest
from pandas.tseries.holiday import USFederalHolidayCalendar
from pytest import approx

from drmst import ComparisonError, Regression, compare
from drmst.cli import main
from drmst.formulas.table import TIME_COLUMN
from tests.samples import figures, table

df = table()
FORMULA = "y ~ lag(y) + lag(x, 3)"
kept = np.random.default_rng(0).random(300) > 0.2
days = pd.date_range("2020-01-01", periods=300)
months = pd.period_range("1990-01", periods=300, freq="M")
trading = pd.bdate_range("2019-01-01", periods=400).difference(USFederalHolidayCalendar().holidays())[:300]
CALENDARS = {
    "days": days,
    "summer time": days.tz_localize("Europe/London"),
    "local days in UTC": days.tz_localize("Europe/London").tz_convert("UTC"),
    "dates": pd.Index(days.date),
    "text": days.strftime("%Y-%m-%d"),
    "categories": pd.CategoricalIndex(days, days[::-1]),
    "daily periods": days.to_period("D"),
    "months": months,
    "month ends": months.to_timestamp(how="end").normalize(),
    "quarters": pd.date_range("1940", periods=300, freq="QS"),
    "years": pd.date_range("1700", periods=300, freq="YS"),
    "weeks": pd.date_range("2000", periods=300, freq="W"),
    "hours": pd.date_range("2021-10-25", periods=300, freq="h", tz="Europe/Berlin"),
    "quarter hours": pd.date_range("2021-01-01", periods=300, freq="15min"),
    "minutes": pd.date_range("2021-01-01 22:00", periods=300, freq="min"),
    "durations": pd.timedelta_range(0, periods=300, freq="10ms"),
    "weekdays": pd.bdate_range("2019", periods=300),
    "market hours": pd.date_range("2021-01-04", periods=300, freq="bh"),
}


def by_hand(present):
    rows = df.where(pd.Series(present), axis=0)
    return Regression("y ~ a + b").fit(rows.assign(a=rows.y.shift(1), b=rows.x.shift(3))).loss


def losses(index, present=slice(None)):
    return Regression(FORMULA).fit(df.set_axis(index)[present].sample(frac=1, random_state=0)).loss


@pytest.mark.parametrize("name", CALENDARS)
def test_lags_do_not_step_over_absent_periods(name):
    assert losses(CALENDARS[name]) == approx(by_hand(kept | True))
    assert losses(CALENDARS[name], kept) == approx(by_hand(kept))


@pytest.mark.parametrize("dtype", ["date32[pyarrow]", "timestamp[s][pyarrow]", "timestamp[us, tz=UTC][pyarrow]"])
def test_arrow_dates(dtype):
    pytest.importorskip("pyarrow")
    assert losses(pd.Index(pd.Series(days).astype("timestamp[us][pyarrow]").astype(dtype)), kept) == approx(
        by_hand(kept)
    )


def test_holidays_are_no_gaps_but_a_lost_month_is():
    assert losses(trading) == approx(by_hand(kept | True))
    present = np.asarray(trading.month != 6)
    assert losses(trading, present) == approx(by_hand(present))
    sessions = (trading[:50].repeat(6) + pd.to_timedelta(np.tile(np.arange(6) + 9.5, 50), "h")).tz_localize(
        "US/Eastern"
    )
    for index in (sessions, sessions.tz_convert("UTC")):
        assert losses(index) == approx(by_hand(kept | True))
    fridays = pd.date_range("2000", periods=300, freq="W-FRI")
    assert losses(fridays - pd.to_timedelta(1 * (np.arange(300) % 17 == 0), "D")) == approx(by_hand(kept | True))


@pytest.mark.parametrize("unit, longest", [("s", 10_000), ("D", 30), ("D", 5)])
def test_events_at_uneven_times_are_counted_as_rows(unit, longest):
    waits = np.random.default_rng(0).integers(1, longest + 1, 300)
    assert losses(days[0] + pd.to_timedelta(waits.cumsum(), unit)) == approx(by_hand(kept | True))


@pytest.mark.parametrize("as_objects", [False, True])
def test_each_unit_of_a_panel_has_its_own_gaps(as_objects):
    unit, year = np.divmod(np.arange(300), 10)
    ends = pd.to_datetime({"year": 2000 + year, "month": 1 + unit % 12, "day": 28})
    rows = df.where(pd.Series(kept), axis=0)
    expected = Regression("y ~ a").fit(rows.assign(a=rows.y.groupby(unit).shift())).loss
    panel = df.set_axis(pd.MultiIndex.from_arrays([ends.dt.date if as_objects else ends, unit]))[kept]
    assert Regression("y ~ lag(y)").fit(panel[::-1]).loss == approx(expected)
    with pytest.raises(ComparisonError, match="repeats"):
        Regression("y ~ lag(y)").fit(pd.concat([panel, panel[:1]]))


def test_periods_are_a_calendar_however_few_are_present():
    present = np.random.default_rng(0).random(300) < 0.38
    for index in (days.to_period("D"), months):
        assert losses(index, present) == approx(by_hand(present))


def test_the_turn_of_an_hour_in_a_number_is_no_gap():
    clock = pd.date_range("2020-01-01", periods=280, freq="5min").strftime("%H%M").astype(int)
    assert Regression("y ~ lag(y)").fit(df[:280].assign(**{TIME_COLUMN: clock})).nobs == 279


def test_lags_under_weights():
    got = compare(FORMULA, "y ~ z", data=df, weights=1 * kept, tau=0)
    assert figures(got) == approx(figures(compare(FORMULA, "y ~ z", data=df[kept], tau=0)))
    with pytest.raises(ComparisonError, match="Compute the lag as a column"):
        compare(FORMULA, "y ~ z", data=df, weights=1 + kept)


@pytest.mark.parametrize(
    "times",
    [
        months.astype(str),
        months.strftime("%Y%m"),
        months.strftime("%Y.%m"),
        days.strftime("%Y%m%d"),
        days.strftime("%y%m%d"),
        days.strftime("%Y%j"),
        months.to_timestamp().strftime("%d/%m/%Y"),
        months.to_timestamp().strftime("%m/%d/%Y"),
        1700 + np.arange(300),
        (1990 + np.arange(300) / 12).round(3),
        19401 + np.arange(300) // 4 * 10 + np.arange(300) % 4,
        pd.period_range("1940", periods=300, freq="Q").astype(str),
        1.7e9 + 3600 * np.arange(300),
    ],
    ids=lambda times: str(times[1]),
)
def test_the_command_finds_absent_periods(times, tmp_path, capsys):
    df.assign(t=times)[kept][::-1].to_csv(path := tmp_path / "data.csv", index=False)
    assert main(["compare", str(path), "--a", FORMULA, "--b", "y ~ z", "--time", "t", "--json"]) == 0
    got, expected = (
        json.loads(capsys.readouterr().out),
        compare(FORMULA, "y ~ z", data=df.where(pd.Series(kept), axis=0)),
    )
    assert (got["nobs"], got["pvalue"]) == (expected.nobs, approx(expected.pvalue))


def test_a_shared_plan_of_visits_has_no_gaps():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta([0, 7, 14, 28, 56] * 60, "D")
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), days, ["x", "z", "y"])
    assert compare("y ~ lag(x)", "y ~ z", data=data, cluster=np.arange(300) // 5).nobs == 240

"""How many periods lie between rows in time. The calendar is read from the times themselves."""

import numpy as np
import pandas as pd

from drmst.numerics.compiled import Array

DAY = 86_400.0  # seconds
LONGEST_HOLIDAY = 7  # working days in a row
HOLIDAY_SHARE = 0.1  # of all working days, at most
LEAST_ADJACENT = 0.4  # if fewer rows than this share follow one tick after another, they are events, not a series
_DATE_DIGITS = {
    5: ["%y%m%d"],
    6: ["%Y%m", "%y%m%d"],
    7: ["%Y%j"],
    8: ["%Y%m%d"],
    10: ["%Y%m%d%H"],
    12: ["%Y%m%d%H%M"],
    14: ["%Y%m%d%H%M%S"],
}


def periods_between(times: pd.Index, linked: Array) -> Array | None:
    """The periods from each row to the next, where `linked` says that the next is a later row of the same series.

    Weekends, holidays and closing hours do not count. None if the times keep to no calendar.
    """
    least = LEAST_ADJACENT
    if isinstance(times, pd.PeriodIndex):
        if times.freqstr.lstrip("0123456789")[0] in "YAQMW":
            steps = np.diff(times.asi8)[linked]
            return steps // np.gcd.reduce(steps)
        times, least = times.to_timestamp(), 0
    if times.dtype.kind in "iuf":
        if (dates := _spelt_dates(times)) is None:
            return _between_numbers(np.asarray(times), linked)
        times = dates
    seconds = _seconds(times)
    clock = _seconds(times.tz_localize(None)) if getattr(times, "tz", None) else seconds
    gaps = np.diff(seconds)[linked]
    step = _usual(gaps)
    if step < 0.8 * DAY:
        return _multiples(_open_time(clock, gaps, step, linked), step, least)
    if step < 3.5 * DAY:
        days = np.diff(_working_days(np.rint(clock / DAY).astype(int)))[linked]
        if days.all():
            return _multiples(days, _usual(days), least)
    return None if _is_schedule(gaps, step, linked) else _multiples(gaps, step, least if step < 3.5 * DAY else 0)


def _is_schedule(gaps: Array, step: float, linked: Array) -> bool:
    """Whether several series share one uneven plan, such as visits in weeks 0, 1, 2, 4 and 8."""
    starts = np.flatnonzero(~linked) - np.arange((~linked).sum())
    plan = max(series := np.split(gaps, starts), key=len)
    followers = sum(np.array_equal(own, plan[: len(own)]) for own in series)
    return followers > max(len(series) / 2, 1) and bool(np.mean(plan < 1.5 * step) < 0.75)


def _seconds(times: pd.Index) -> Array:
    return (times.asi8 - times.asi8.min()) * (np.timedelta64(1, times.unit) / np.timedelta64(1, "s"))


def _spelt_dates(numbers: pd.Index) -> pd.Index | None:
    """Numbers such as 202401 or 20240131, or Unix times, as dates."""
    low, high = numbers.min(), numbers.max()
    digits = f"{high:.0f}"
    for layout in _DATE_DIGITS.get(len(digits), ()) if (np.asarray(numbers) % 1 == 0).all() else ():
        if "%y" in layout or "1800" <= digits[:4] <= "2100":
            text = numbers.astype("int64").astype(str).str.zfill(6)
            dates = pd.to_datetime(text, format=layout, errors="coerce")
            if not dates.hasnans and (dates.strftime(layout) == text).all():
                return dates
    for unit, second in (("s", 1), ("ms", 1e3)):
        if 1e8 * second < low <= high < 4e9 * second:
            return pd.to_datetime(numbers, unit=unit)
    return None


def _between_numbers(numbers: Array, linked: Array) -> Array | None:
    """Numbers may count days, or run like 20241 to 20244 for quarters and 2024.01 to 2024.12 for months."""
    values = (numbers - numbers.min()).astype(float)
    gaps = np.diff(values)[linked]
    step = _usual(gaps)
    if (counts := _multiples(gaps, step, LEAST_ADJACENT)) is None:
        return None
    ticks = np.rint(values / step).astype(int)
    for positions in (_working_days(ticks), _open_ticks(ticks, 10), _open_ticks(ticks, 100)):
        counts = np.clip(np.diff(positions)[linked], 1, counts)
    for power in range(7):  # a leap at every carry, as from 1155 to 1200, is in the spelling
        carries = np.diff(numbers // 10**power)[linked] == 1
        if carries.sum() > 1 and counts[carries].min() > 4:
            counts[carries] = 1
    return counts


def _open_time(clock: Array, gaps: Array, step: float, linked: Array) -> Array:
    """The gaps without the hours in which there is never a row, such as a market's nights."""
    slots, ticks = round(DAY / step), np.rint(clock / step).astype(int)
    if slots <= DAY and abs(slots * step - DAY) < 1e-3 and clock.max() > DAY:
        # A day starts after the longest pause in the times of day, or failing one, after the longest gap.
        seen = np.flatnonzero(np.bincount(ticks % slots))
        pauses = np.diff(seen, prepend=seen[-1] - slots)
        start = seen[pauses.argmax()] if pauses.max() > 2 else ticks[1:][linked][gaps.argmax()]
        days, slot = np.divmod(ticks - start, slots)
        days = _working_days(days)
        ticks_open = days * slots + slot
        counts = np.diff(_open_ticks(ticks_open, slots))
        # Summer time moves a session's hours in UTC, but whole sessions still follow each other.
        sizes = np.bincount(_distinct(ticks_open)[0] // slots)
        whole = (sizes[days] == sizes.max()) & (sizes.max() < slots - 2)
        counts[whole[1:] & whole[:-1] & (np.diff(days) == 1) & (counts <= 1 + 3600 / step)] = 1
        over_closure = (counts > 0) & (counts < np.diff(ticks))
        gaps = np.where(over_closure[linked], counts[linked] * step, gaps)
    return gaps


def _usual(gaps: Array) -> float:
    """The shortest gap that is common, give or take the unequal lengths of months."""
    gaps = np.sort(gaps)
    starts = np.flatnonzero(np.diff(gaps, prepend=-1))
    ends = np.searchsorted(gaps, 1.2 * gaps[starts], "right")
    first = np.argmax(ends - starts >= (ends - starts).max() / 2)
    group = gaps[starts[first] : ends[first]]
    middle = float(group[len(group) // 2])
    return float(group.mean()) if middle > 27 * DAY else middle


def _multiples(gaps: Array, step: float, least_adjacent: float) -> Array | None:
    counts = np.maximum(np.rint(gaps / step), 1)
    regular = np.mean(np.abs(gaps / step - counts) < 0.25) >= 0.9 and np.mean(counts == 1) >= least_adjacent
    return np.minimum(counts, 2**31).astype(int) if regular else None


def _distinct(ticks: Array) -> tuple[Array, Array]:
    """The distinct ticks in order, and each tick's place among them. One series is in order already."""
    if ((steps := np.diff(ticks)) < 0).any():
        return np.unique(ticks, return_inverse=True)
    new = np.concatenate([[True], steps > 0])
    return ticks[new], np.cumsum(new) - 1


def _working_days(days: Array) -> Array:
    """Days numbered without weekends and holidays. Only a calendar that has weekends is taken to have holidays."""
    distinct, which = _distinct(days)
    steps = np.diff(_open_ticks(distinct, 7))
    if (steps < np.diff(distinct)).any():
        short = steps <= LONGEST_HOLIDAY + 1
        if (steps[short] - 1).sum() <= HOLIDAY_SHARE * len(distinct) + LONGEST_HOLIDAY:
            steps[short] = 1
    return np.concatenate([[0], np.cumsum(steps)])[which]


def _open_ticks(ticks: Array, cycle: int) -> Array:
    """Ticks numbered without the places in the cycle that are closed, such as Saturday and Sunday among seven."""
    distinct, which = _distinct(ticks)
    turns, places = np.divmod(distinct, cycle)
    counts = np.bincount(places, minlength=cycle)
    typical = np.median(counts[counts > 0])
    closed = (counts <= typical // 5) & (typical >= 2)
    if typical < 5:  # in so few turns, a single place may be empty by chance
        closed &= np.roll(closed, 1) | np.roll(closed, -1)
    open_so_far = turns * (~closed).sum() + np.cumsum(~closed)[places]
    return (open_so_far + np.cumsum(closed[places]))[which]

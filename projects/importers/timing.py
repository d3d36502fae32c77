"""Finds the columns that tell the time, and reads them in seconds."""

import re
from dataclasses import dataclass

import numpy as np

from engine.arrays import Array
from engine.errors import Problem
from projects.importers.columns import Column, column_named
from projects.importers.inquiry import Inquiry
from projects.importers.settings import AUTO, NONE, SECONDS_PER, Ambiguous
from projects.importers.stamps import (
    DAY,
    days_and_seconds,
    first_stamp,
    seconds_of_digits,
    unwrapped,
)
from projects.importers.traces import median_step
from projects.importers.vocabulary import (
    COUNTER_NAME,
    POSSIBLE_TIME_NAME,
    TIME_NAME,
    name_and_time_unit,
    words,
)

_JUDGED_ROWS = 5000
# Serial day numbers of the years 1990 to 2060, in spreadsheets and in MATLAB.
_DAY_NUMBERS = ((32874, 58440), (726834, 752400))
# Counts since 1970 in these units, and Windows file times, of the years 2001 to 2060 or so.
_EPOCHS = {unit: (1e9 / SECONDS_PER[unit], 2.9e9 / SECONDS_PER[unit]) for unit in SECONDS_PER}
_EPOCHS = {unit: _EPOCHS[unit] for unit in ("s", "ms", "us", "ns")} | {"100ns": (1.26e17, 1.45e17)}


@dataclass(frozen=True, eq=False)
class Clock:
    columns: tuple[Column, ...]  # one, or the date, the time of day and perhaps milliseconds
    seconds: Array


def find_clocks(columns: list[Column], inquiry: Inquiry, tagged: bool = False) -> list[Clock]:
    """No clock, one for the table, or one to the left of each group of channels."""
    asked = inquiry.settings.time_column
    usable = [column for column in columns if column.numbers is not None or column.holds_stamps]
    inquiry.offer("time_column", [NONE, *(column.name for column in usable)])
    if asked == NONE:
        return []
    chosen = _guess(usable, tagged) if asked == AUTO else column_named(asked, columns)
    if chosen is None:
        return []
    if chosen not in usable:
        raise Problem(f"Column '{chosen.name}' holds neither numbers nor dates or clock times.")
    inquiry.used["time_column"] = chosen.name
    if chosen.numbers is not None and 199e11 < _first(chosen.numbers) < 210e11:
        return [Clock((chosen,), seconds_of_digits(chosen.numbers, inquiry))]
    repeated = _repeated(chosen, usable)
    if chosen.holds_stamps:
        return _stamp_clocks(repeated, usable, inquiry)
    unit = _unit(chosen, inquiry)
    return [_number_clock(column, chosen, unit, inquiry) for column in repeated]


def is_counter(column: Column, header: bool) -> bool:
    """Whether a column only numbers the rows."""
    name = words(column.name) if column.named else ""
    if column.numbers is None or not header or not COUNTER_NAME.fullmatch(name):
        return False
    return len(column.numbers) > 2 and bool((column.numbers[1:] == column.numbers[:-1] + 1).all())


def is_even(numbers: Array) -> bool:
    """Whether numbers rise in equal steps, but for jitter and a few gaps."""
    steps = _steps(numbers)
    if len(steps) < 2 or (step := np.median(steps)) <= 0:
        return False
    return bool(np.mean(np.abs(steps - step) <= 0.25 * step) >= 0.8 and np.mean(steps <= 0) < 0.02)


def _steps(numbers: Array | None) -> Array:
    start = np.empty(0) if numbers is None else numbers[:_JUDGED_ROWS]
    return np.diff(start[np.abs(start) < 1e30])


def _runs_one_way(column: Column) -> bool:
    steps = _steps(column.numbers)
    rises, falls = (steps > 0).sum(), (steps < 0).sum()
    return bool(max(rises, falls) > 2 * min(rises, falls))


def is_named_time(column: Column, first: bool = False, tagged: bool = False) -> bool:
    name, unit = name_and_time_unit(column.name.rpartition(".")[2] or column.name, column.unit)
    if column.numbers is None or not column.named:
        return False
    if TIME_NAME.fullmatch(name) or column.holds_seconds:
        return _runs_one_way(column) or (tagged and not np.isnan(column.numbers).all())
    if column.unit and not unit:
        return False
    steps = _steps(column.numbers)
    rising = bool(len(steps) and np.mean(steps >= 0) > 0.95 and np.mean(steps > 0) > 0.5)
    if POSSIBLE_TIME_NAME.fullmatch(name):
        # T is more often a temperature.
        return is_even(column.numbers) or (rising and (first or bool(unit)) and column.name != "T")
    return bool(unit) and is_even(column.numbers)


def _guess(columns: list[Column], tagged: bool) -> Column | None:
    filled = [c for c in columns if c.numbers is None or not np.isnan(c.numbers[:100]).all()]
    counted = [c for c in filled if is_named_time(c, c is filled[0], tagged)]
    counted.sort(key=lambda c: not TIME_NAME.fullmatch(name_and_time_unit(c.name, c.unit)[0]))
    stamped = [column for column in filled if column.holds_stamps]
    with_clock = [column for column in stamped if _has(column, "hour")]
    if with_clock and (tagged or not counted or not _is_coarse(with_clock[0])):
        return with_clock[0]
    if counted and not (with_clock and _is_milliseconds(counted[0])):
        return counted[0]
    if varying := with_clock or [c for c in stamped if tagged or not _is_coarse(c)]:
        return varying[0]
    if len(filled) > 1 and not filled[0].named and (numbers := filled[0].numbers) is not None:
        header = any(column.named for column in columns)
        if is_even(numbers) and not is_counter(filled[0], header):
            return filled[0]
    return None


def _has(column: Column, group: str) -> bool:
    if column.texts is None or not column.holds_stamps:
        return False
    stamps = (first_stamp(column.texts[start : start + 50]) for start in (0, 1, 2))
    return any(stamp and stamp[group] for stamp in stamps)


def _is_coarse(column: Column) -> bool:
    start = column.cells[:_JUDGED_ROWS]
    return len(set(start)) < 0.9 * len(start)


def _is_milliseconds(column: Column) -> bool:
    named = re.fullmatch(r"milli\w*|msecs?|ms", column.name, re.IGNORECASE)
    return bool(named) and column.numbers is not None and not (column.numbers >= 1000).any()


def _repeated(chosen: Column, columns: list[Column]) -> list[Column]:
    """The time columns of a table in which each channel or group of channels has its own."""

    def label(column: Column) -> str:
        return re.sub(r"[\d\W_]+$", "", column.name)

    alike = [c for c in columns if c.holds_stamps == chosen.holds_stamps]
    same = [column for column in alike if column.named and label(column) == label(chosen)]
    if len(same) < 2 or not TIME_NAME.fullmatch(words(label(chosen))):
        same = columns[::2]
        paired = len(columns) % 2 == 0 and not any(c.holds_stamps for c in columns[1::2])
        if not paired or not all(
            c in alike and (c.holds_stamps or is_named_time(c, first=True)) for c in same
        ):
            return [chosen]
    apart = np.diff([columns.index(column) for column in same] + [len(columns)]) > 1
    return same if chosen in same and apart.all() else [chosen]


def _stamp_clocks(repeated: list[Column], columns: list[Column], inquiry: Inquiry) -> list[Clock]:
    """Seconds since the earliest stamp."""
    clocks, first_day = [], np.nan
    for column in repeated:
        parts = [column]
        days, seconds = days_and_seconds(column.cells, inquiry)
        dated, timed = _has(column, "a"), _has(column, "hour")
        partners = [c for c in columns if (_has(c, "a"), _has(c, "hour")) == (timed, dated)]
        if dated != timed and len(repeated) == 1 and partners:
            parts.append(partners[0])
            more_days, more_seconds = days_and_seconds(partners[0].cells, inquiry)
            days, seconds = days + more_days, seconds + more_seconds
        elif not dated:
            seconds = unwrapped(seconds)
        for other in filter(_is_milliseconds, columns if _is_coarse(column) else []):
            parts.append(other)
            seconds = seconds + other.cells / 1000
        first_day = _first(days) if np.isnan(first_day) else first_day
        clocks.append(Clock(tuple(parts), (days - first_day) * DAY + seconds))
    earliest = min(np.nanmin(clock.seconds, initial=np.inf) for clock in clocks)
    return [Clock(clock.columns, (clock.seconds - earliest).round(9)) for clock in clocks]


def _unit(column: Column, inquiry: Inquiry) -> str:
    inquiry.offer("time_unit")
    unit = inquiry.settings.time_unit
    if unit == AUTO:
        stated = name_and_time_unit(column.name, column.unit)[1]
        start = _first(column.cells)
        epoch = next((u for u, (low, high) in _EPOCHS.items() if low <= start <= high), "")
        unit = epoch if epoch == "100ns" and stated != "ns" else stated
        if not unit:
            unit = _unstated_unit(column, epoch, inquiry)
            inquiry.note(f"Column '{column.name}' was taken as the time, in {unit}.")
    inquiry.used["time_unit"] = unit
    return unit


def _unstated_unit(column: Column, epoch: str, inquiry: Inquiry) -> str:
    if inquiry.settings.sample_time:
        return epoch or "s"
    if column.unit and not epoch:
        cause = f"The unit '{column.unit}' of the time column '{column.name}' is not known."
        raise Ambiguous(cause, "time_unit", "UNIT")
    if any(low <= _first(column.cells) <= high for low, high in _DAY_NUMBERS):
        if "dat" in column.name.lower():
            return "d"
        step = median_step(column.cells)
        if step < 1 and not np.isclose(step, float(f"{step:.2g}"), rtol=1e-4, atol=0):
            cause = f"Column '{column.name}' may hold serial day numbers or seconds."
            raise Ambiguous(cause, "time_unit", "d", "s")
    return epoch or "s"


def _first(numbers: Array) -> float:
    start = numbers[:_JUDGED_ROWS]
    return float(next(iter(start[np.isfinite(start)]), 0.0))


def _number_clock(column: Column, chosen: Column, unit: str, inquiry: Inquiry) -> Clock:
    if inquiry.settings.time_unit == AUTO and column is not chosen:
        unit = unit if unit == "100ns" else name_and_time_unit(column.name, column.unit)[1] or unit
    numbers, scale = column.cells, SECONDS_PER[unit]
    # Calendar times count from the first row, like dates.
    if abs(origin := _first(chosen.cells)) * scale > 1e8:
        numbers = numbers - origin
    with np.errstate(over="ignore"):
        seconds = numbers if unit == "s" else numbers * scale
        return Clock((column,), seconds.round(4) if unit == "d" else seconds)

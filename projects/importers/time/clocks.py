"""Reads the columns that tell the time, in seconds."""

import re
from dataclasses import dataclass, replace

import numpy as np

from engine.base.arrays import Array
from engine.base.errors import Problem
from projects.importers.columns import Column, column_named
from projects.importers.context import ImportContext
from projects.importers.logged import Clock
from projects.importers.settings import AUTO, NONE, SECONDS_PER, Ambiguous
from projects.importers.time.detection import (
    JUDGED_ROWS,
    first_steps,
    guess_time_column,
    is_coarse,
    is_milliseconds,
    repeated_time_columns,
    stamps_have,
)
from projects.importers.time.ordering import median_step
from projects.importers.time.stamps import DAY, days_and_seconds, first_stamp, zone_of
from projects.importers.vocabulary import name_and_time_unit

# Where counts stand in 1970: Unix times, Windows file times, spreadsheets' and MATLAB's days.
_EPOCHS = (
    *((unit, 0.0) for unit in ("s", "ms", "us", "ns")),
    ("100ns", 116_444_736e9),
    ("d", 25569.0),
    ("d", 719529.0),
)


@dataclass(frozen=True, eq=False)
class ColumnClock:
    """A clock, and the columns that it was read from."""

    columns: tuple[Column, ...]  # one, or the date, the time of day and perhaps milliseconds
    clock: Clock


def find_clocks(columns: list[Column], context: ImportContext, tagged: bool) -> list[ColumnClock]:
    """No clock, one for the table, or one beside each group of channels."""
    usable = [column for column in columns if not column.holds_text]
    choices = [NONE, *(column.name for column in usable)]
    name = context.settle("time_column", lambda: guess_time_column(usable, tagged), choices)
    if name in (AUTO, NONE):
        return []
    chosen = column_named(name, columns)
    if chosen.holds_text:
        raise Problem(f"Column '{chosen.name}' holds neither numbers nor dates or clock times.")
    repeated = repeated_time_columns(chosen, usable)
    if len(repeated) == 1:
        return [_read_clock(chosen, chosen, usable, context)]
    return [_without_tail(_read_clock(column, chosen, [], context)) for column in repeated]


def _without_tail(found: ColumnClock) -> ColumnClock:
    """Slower channels end higher up."""
    end = np.flatnonzero(np.isfinite(found.clock.seconds)).max(initial=-1) + 1
    return replace(found, clock=found.clock.at(slice(end)))


def _read_clock(
    column: Column, chosen: Column, partners: list[Column], context: ImportContext
) -> ColumnClock:
    if column.holds_stamps:
        return _stamp_clock(column, partners, context)
    if column.clock:
        return ColumnClock((column,), column.clock)
    unit = context.settle("time_unit", lambda: _guess_unit(chosen, context))
    own_unit = name_and_time_unit(column.name, column.unit)[1]
    if own_unit and own_unit != name_and_time_unit(chosen.name, chosen.unit)[1]:
        unit = own_unit
    return ColumnClock((column,), counted_clock(column.cells, unit))


def first_number(numbers: Array) -> float:
    """The first finite one near the start, or 0."""
    start = numbers[:JUDGED_ROWS]
    return float(next(iter(start[np.isfinite(start)]), 0.0))


def _epochs_of(count: float) -> dict[str, float]:
    """The units in which a count is a date of recent decades, with its value in 1970."""
    return {
        unit: origin
        for unit, origin in _EPOCHS
        if (6.3e8 if unit == "d" else 1e9) <= (count - origin) * SECONDS_PER[unit] <= 2.9e9
    }


def serial_day_of_1970(day: float) -> float:
    """For a spreadsheet's or MATLAB's day number; 0 if it is neither."""
    return _epochs_of(day).get("d", 0.0)


@np.errstate(over="ignore", invalid="ignore")  # for infinite cells
def counted_clock(counts: Array, unit: str) -> Clock:
    """Numbers in a unit of time. Large ones are dates, or at least have an arbitrary zero."""
    scale = SECONDS_PER[unit]
    first = first_number(counts)
    digits = 4 if unit == "d" else 6  # Beyond these, such large numbers hold only rounding noise.
    if abs(first) * scale <= 1e8:
        seconds = counts if unit == "s" else counts * scale
        return Clock(seconds.round(digits) if unit == "d" else seconds)
    seconds = ((counts - first) * scale).round(digits)
    origin = _epochs_of(first).get(unit)
    if origin is None:
        return Clock(seconds, "elapsed", first * scale)
    offset = round((first - origin) * scale, digits)
    return Clock(seconds, "calendar", offset, None if unit == "d" else 0.0)


def _guess_unit(column: Column, context: ImportContext) -> str:
    stated = name_and_time_unit(column.name, column.unit)[1]
    epoch = next((unit for unit in _epochs_of(first_number(column.cells)) if unit != "d"), "")
    if epoch == "100ns" and stated != "ns":
        return epoch
    if stated:
        return stated
    unit = epoch or ("s" if context.given.sample_time else _guess_unstated_unit(column))
    context.note(f"Column '{column.name}' was taken as the time, in {unit}.")
    return unit


def _guess_unstated_unit(column: Column) -> str:
    if column.unit:
        cause = f"The unit '{column.unit}' of the time column '{column.name}' is not known."
        raise Ambiguous(cause, "time_unit")
    step = median_step(column.cells)
    if serial_day_of_1970(first_number(column.cells)):
        if "dat" in column.name.lower():
            return "d"
        if step < 1 and not np.isclose(step, float(f"{step:.2g}"), rtol=1e-4, atol=0):
            cause = f"Column '{column.name}' may hold serial day numbers or seconds."
            raise Ambiguous(cause, "time_unit", "d", "s")
    if _may_count_ticks(column, step):
        cause = f"Column '{column.name}' rises in steps of {step:g} and states no unit."
        raise Ambiguous(cause, "time_unit", "ms", "us", "s")
    return "s"


def _may_count_ticks(column: Column, step: float) -> bool:
    """Whether whole numbers rise more as a controller's milliseconds do than as seconds."""
    steps = first_steps(column.cells)
    if step < 5 or not step % 60 or (steps % 1).any():
        return False
    jitters = np.mean(steps % step > 0) > 0.02
    round_rate = step > 5 and not 1000 % step  # such as 100 Hz or 50 Hz
    return bool(step >= 100 or round_rate or jitters or not (column.named or column.name == "col1"))


def _stamp_clock(column: Column, partners: list[Column], context: ImportContext) -> ColumnClock:
    """`partners` may supply the date, the clock time or the milliseconds that a column lacks."""
    parts = [column, *_complements(column, partners)[:1]]
    read = [days_and_seconds(part.cells, context) for part in parts]
    days, seconds = (sum(own[1:], own[0]) for own in zip(*read, strict=True))
    dated = any(stamps_have(part, "a") for part in parts)
    zones = [zone_of(first_stamp(part.cells)) for part in parts if stamps_have(part, "hour")]
    if not dated:
        seconds = _unwrapped(seconds * _scale_of_clock_times(column, context))
    for other in filter(is_milliseconds, partners if is_coarse(column) else []):
        parts.append(other)
        seconds = seconds + other.cells / 1000
    first_day = first_number(days)
    seconds = (days - first_day) * DAY + seconds
    zone = next(iter(zones), None)
    clock = Clock(seconds, "calendar" if dated else "elapsed", first_day * DAY, zone)
    return ColumnClock(tuple(parts), clock)


def _complements(column: Column, partners: list[Column]) -> list[Column]:
    """Bare dates for bare clock times, and the other way round."""
    own = (stamps_have(column, "a"), stamps_have(column, "hour"))
    if all(own):
        return []
    return [c for c in partners if (stamps_have(c, "hour"), stamps_have(c, "a")) == own]


def _scale_of_clock_times(column: Column, context: ImportContext) -> float:
    """12:34 counts minutes, unless its label or the user says that it counts seconds."""

    def guess() -> str:
        if re.search(r"\b(mm?|min):(ss?|sec)\b", f"{column.name} {column.unit}", re.IGNORECASE):
            return "s"
        context.note("Times like 12:34 were read as hours and minutes; else set the unit to s.")
        return "min"

    if stamps_have(column, "second") or stamps_have(column, "fraction"):
        return 1.0
    return SECONDS_PER[context.settle("time_unit", guess)] / 60


def _unwrapped(seconds: Array) -> Array:
    """Clock times that go on counting when the hour, the half day or the day begins again."""
    known = np.isfinite(seconds)
    steps = np.diff(seconds[known])
    span = np.ptp(seconds[known]) if len(steps) else DAY
    if span >= DAY:
        return seconds
    period = next(period for period in (3600, DAY / 2, DAY) if span < period)
    direction = -1 if (steps < 0).sum() > max(1, (steps > 0).sum()) else 1
    wraps = direction * steps < -(0.5 if period == DAY else 0.9) * period
    result = seconds.copy()
    result[known] += direction * period * np.append(0, np.cumsum(wraps))
    return result

"""Turns dates and clock times into seconds since the earliest of them."""

import re

import numpy as np
import pandas as pd

from engine.arrays import Array
from projects.importers.cells import stamp_in
from projects.importers.columns import Texts
from projects.importers.inquiry import Inquiry
from projects.importers.settings import AUTO, Ambiguous

DAY = 86400.0
_ROWS_AT_ONCE = 10_000  # pandas holds the interpreter's lock while it parses dates
_MOST_FORMATS = 6  # in one stretch; whole seconds and midnight are often written shorter
_FIELDS = {"day-first": "dmY", "month-first": "mdY", "year-first": "Ymd"}


def first_stamp(texts: Texts) -> re.Match[str] | None:
    return next(filter(None, (stamp_in(text) for text in texts if isinstance(text, str))), None)


def seconds_of(texts: Texts, inquiry: Inquiry, origin: Texts | None = None) -> Array:
    """Seconds since the first stamp of `origin`, or of `texts`; NaN where there is no stamp."""
    sample = first_stamp(texts if origin is None else origin)
    if sample is None:
        return np.full(len(texts), np.nan)
    if not sample["a"]:
        return _clock_seconds(texts, inquiry)
    orders = _possible_orders(sample, texts, inquiry)
    if len(orders) > 1:
        orders = _narrowed(orders, texts, inquiry)
    if sample["a"].isdigit() and sample["b"].isdigit() and len(sample["a"]) < 4:
        inquiry.offer("date_order")
        if len(orders) == 1:
            inquiry.used["date_order"] = orders[0]
    return _dated_seconds(texts, sample.string, orders[0], inquiry)


def past_midnight(seconds: Array) -> Array:
    """Clock times that go on counting when a new day begins."""
    known = np.isfinite(seconds)
    steps = np.diff(seconds[known], prepend=seconds[known][:1])
    result = seconds.copy()
    if np.nanmax(seconds, initial=0) <= DAY:
        # A clock without am and pm starts again after twelve hours.
        half_days = (np.abs(steps + DAY / 2) < 1800) & (np.nanmax(seconds, initial=0) < 13 * 3600)
        days = np.where(half_days, 0.5, (steps < -DAY / 2) * 1.0 - (steps > 0.95 * DAY))
        result[known] += DAY * np.cumsum(days)
    return result


def _possible_orders(sample: re.Match[str], texts: Texts, inquiry: Inquiry) -> list[str]:
    if len(sample["a"]) == 4 and sample["a"].isdigit():
        return ["year-first"]
    if not sample["a"].isdigit():
        return ["month-first"]
    if inquiry.settings.date_order != AUTO:
        return [inquiry.settings.date_order]
    # Nobody puts the month first with dots.
    plain = sample["mark"] != "." and sample["b"].isdigit()
    orders = ["day-first", "month-first"] if plain else ["day-first"]
    last = first_stamp(texts[::-1])
    if len(sample["c"]) < 4 and last and last["c"] != sample["c"]:
        orders.append("year-first")
    return orders


def _narrowed(orders: list[str], texts: Texts, inquiry: Inquiry) -> list[str]:
    """The orders that can read the most dates. They must agree on the time between them."""
    distinct: dict[str, None] = {}
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        inquiry.tick()
        stretch = texts[start : start + _ROWS_AT_ONCE]
        beginnings = {text.strip()[:11] for text in stretch if isinstance(text, str)}
        found = (re.match(r"\d+\W\w+\W\d+", beginning) for beginning in sorted(beginnings))
        distinct |= dict.fromkeys(date[0] for date in found if date)
    dates = np.array(list(distinct), object)
    days = {order: _dated_seconds(dates, "2000-01-01", order, inquiry) for order in orders}
    most = max(np.isfinite(seconds).sum() for seconds in days.values())
    orders = [order for order in orders if np.isfinite(days[order]).sum() == most]
    elapsed = [days[order] - np.nanmin(days[order], initial=np.inf) for order in orders]
    if not all(np.array_equal(elapsed[0], other, equal_nan=True) for other in elapsed):
        inquiry.offer("date_order")
        cause = f"Dates such as '{dates[0]}' and '{dates[-1]}' do not show which part is the day."
        raise Ambiguous(cause, "date_order", *orders)
    return orders


def _format(stamp: re.Match[str], order: str) -> str:
    """The strptime format that the stamp is written in."""
    if len(stamp["a"]) == 4 and stamp["a"].isdigit():
        order = "year-first"
        if stamp["mark"] == "-" and re.fullmatch(r"[-\d]{10}[T ][\d:]{8}(\.\d+)?Z?", stamp.string):
            return "ISO8601"
    codes = {"minute": "%M", "second": "%S", "fraction": "%f", "half": "%p"}
    codes["hour"] = "%I" if stamp["half"] else "%H"
    codes["zone"] = stamp["zone"] if stamp["zone"] in ("UTC", "GMT") else "%z"
    codes["weekday"] = "%a" if len(stamp["weekday"] or "") == 3 else "%A"
    for group, letter in zip("abc", _FIELDS[order], strict=True):
        if not stamp[group].isdigit():
            letter = "b" if len(stamp[group]) == 3 else "B"
        codes[group] = "%y" if letter == "Y" and len(stamp[group]) < 4 else f"%{letter}"
    text = stamp.string
    for group in sorted(filter(stamp.group, codes), key=stamp.start, reverse=True):
        text = text[: stamp.start(group)] + codes[group] + text[stamp.end(group) :]
    return text


def _moments(texts: Texts, order: str) -> np.ndarray:
    moments = np.full(len(texts), np.datetime64("NaT", "us"))
    pending = np.arange(len(texts))
    tried = set()
    for attempt in range(_MOST_FORMATS):
        cells = texts[pending]
        if attempt:
            cells = np.array([str(cell).strip() for cell in cells], object)
        stamps = (stamp_in(cell) for cell in cells if isinstance(cell, str))
        formats = (_format(stamp, order) for stamp in stamps if stamp and stamp["a"])
        spelling = next((f for f in formats if f not in tried and not _repeats_a_field(f)), None)
        if spelling is None:
            break
        tried.update([spelling] if attempt else [])
        parsed = pd.to_datetime(cells, format=spelling, errors="coerce", utc=True, cache=False)
        moments[pending] = parsed.tz_localize(None).as_unit("us").to_numpy()
        pending = pending[parsed.isna()]
    return moments


def _repeats_a_field(spelling: str) -> bool:
    return len(re.findall("%[mbB]", spelling)) > 1


def _dated_seconds(texts: Texts, origin: str, order: str, inquiry: Inquiry) -> Array:
    zero = _moments(np.array([origin, "2000-01-01"], object), order)
    zero = zero[~np.isnat(zero)][0]
    seconds = np.empty(len(texts))
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        inquiry.tick()
        rows = slice(start, start + _ROWS_AT_ONCE)
        seconds[rows] = (_moments(texts[rows], order) - zero) / np.timedelta64(1, "s")
    return seconds


def _clock_seconds(texts: Texts, inquiry: Inquiry) -> Array:
    """Seconds since midnight, or elapsed ones, which may exceed a day."""
    seconds = np.full(len(texts), np.nan)
    for row, text in enumerate(texts):
        if row % _ROWS_AT_ONCE == 0:
            inquiry.tick()
        clock = stamp_in(text) if isinstance(text, str) else None
        if not clock or not clock["hour"]:
            continue
        hour, minute, second = float(clock["hour"]), int(clock["minute"]), int(clock["second"] or 0)
        if clock["half"]:
            hour = hour % 12 + 12 * (clock["half"].lower() == "pm")
        whole = 3600 * hour + 60 * minute + second
        if clock["fraction"] and not clock["second"]:
            whole /= 60  # 12:34.5 has minutes and seconds.
        elif not clock["second"]:
            inquiry.note("Times such as 12:34 were read as hours and minutes.")
        seconds[row] = whole + float(f"0.{clock['fraction'] or 0}")
    return seconds

"""Turns dates and clock times into seconds.

pandas takes ten times as long to parse stamps that are not in ISO form as to read the whole file.
Stamps of one shape have their fields in the same places, so we cut those out, and pandas gets each
distinct date once.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.base.arrays import Array, Indices, chunks
from projects.importers.columns import Texts
from projects.importers.context import ImportContext
from projects.importers.settings import Ambiguous
from projects.importers.stamp_forms import month_named, stamp_in

DAY = 86400.0
_LONGEST = 100  # bytes of a stamp
_PLACES_OF_YEAR_MONTH_DAY = {
    "day-first": [2, 1, 0],
    "month-first": [2, 0, 1],
    "year-first": [0, 1, 2],
}


def first_stamp(texts: Texts) -> re.Match[str] | None:
    """The parts of the first cell that is a date or a clock time."""
    return next(filter(None, (stamp_in(text) for text in texts if isinstance(text, str))), None)


def zone_of(stamp: re.Match[str] | None) -> float | None:
    """Seconds ahead of UTC, if the stamp says."""
    if not stamp or not (stamp["sign"] or stamp["utc"]):
        return None
    seconds = 3600.0 * int(stamp["zone_hour"] or 0) + 60 * int(stamp["zone_minute"] or 0)
    return (-seconds if stamp["sign"] == "-" else seconds) if seconds < DAY else None


def days_since_1970(dates: np.ndarray) -> Array:
    """Of numbers such as 20240131; NaN where there is no such date."""
    codes, distinct = pd.factorize(dates)
    days = pd.to_datetime([f"{date:08.0f}" for date in distinct], format="%Y%m%d", errors="coerce")
    elapsed = (days.to_numpy("datetime64[D]") - np.datetime64("1970-01-01")) / np.timedelta64(
        1, "D"
    )
    result: Array = np.append(elapsed, np.nan)[codes]
    return result


def days_and_seconds(texts: Texts, context: ImportContext) -> tuple[Array, Array]:
    """Days since 1970 (0 for bare clock times) and seconds within the day; NaN for other cells."""
    dates = np.full(len(texts), -1)
    seconds = np.full(len(texts), np.nan)
    sample = first_stamp(texts)
    if sample is None:
        return seconds, seconds
    for stretch in chunks(len(texts), 20_000):
        for shape, rows, digits in _by_shape(texts[stretch]):
            context.tick()
            seconds[stretch][rows] = _seconds_of_day(shape, digits)
            if shape["a"]:
                a, b, c = (_field(shape, part, digits) for part in "abc")
                dates[stretch][rows] = (a * 10_000 + b) * 10_000 + c
    if not sample["a"]:
        return np.zeros(len(texts)), seconds
    codes, distinct = pd.factorize(dates)
    fields = np.array([distinct // 10**8, distinct // 10**4 % 10**4, distinct % 10**4])
    return _days(fields, _settle_date_order(fields, sample, context))[codes], seconds


def _by_shape(texts: Texts) -> Iterator[tuple[re.Match[str], Indices | slice, np.ndarray]]:
    """The stamps that differ only in their digits: their shape, rows and digits in place."""
    letters = _as_bytes(texts)
    digits = letters - np.uint8(ord("0"))
    shapes = letters - digits * (digits < 10)
    groups: list[Any] = [slice(None)]
    if shapes.tobytes() != shapes[0].tobytes() * len(texts):
        codes = pd.factorize(shapes.view(f"S{shapes.shape[1]}").ravel().astype(object))[0]
        groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    for rows in groups:
        text = letters[rows][0].tobytes().decode(errors="replace")
        shape = stamp_in(text)
        if shape:
            indent = len(text) - len(text.lstrip())
            # Some letters take several bytes.
            places = np.cumsum([0, *(len(letter.encode()) for letter in text)])[indent:-1]
            yield shape, rows, digits[rows].T[places]


def _as_bytes(texts: Texts) -> np.ndarray:
    """A row of bytes for each cell, filled up with spaces."""
    cells = pa.table({"cells": pd.array(texts, dtype="str")})["cells"].combine_chunks()
    cells = pc.if_else(pc.less(pc.binary_length(cells), _LONGEST), cells, None).fill_null(" ")
    width = max(pc.max(pc.binary_length(cells)).as_py(), 1)
    padded = pc.ascii_rpad(cells, width)
    return np.frombuffer(padded.buffers()[2], np.uint8, len(cells) * width).reshape(-1, width)


def _field(shape: re.Match[str], name: str, digits: np.ndarray) -> Indices:
    values = np.zeros(digits.shape[1], np.int64)
    if (shape[name] or "").isalpha():
        return values + month_named(shape[name])
    for place in range(*shape.span(name))[:9]:
        values *= 10
        values += digits[place]
    return values


def _seconds_of_day(shape: re.Match[str], digits: np.ndarray) -> Array:
    hour, minute, second = (_field(shape, name, digits) for name in ("hour", "minute", "second"))
    if shape["half"]:
        hour = hour % 12 + (12 if shape["half"].lower() == "p" else 0)
    seconds: Array = np.where((minute < 60) & (second <= 60), hour * 3600 + minute * 60, np.nan)
    if shape["fraction"]:
        if not shape["second"]:
            seconds /= 60  # 12:34.5 has minutes and seconds.
        seconds += _field(shape, "fraction", digits) / 10 ** len(shape["fraction"][:9])
    if shape["sign"]:
        zone = 60 * _field(shape, "zone_hour", digits) + _field(shape, "zone_minute", digits)
        second -= 60 * zone if shape["sign"] == "+" else -60 * zone
    if shape["days"]:
        seconds += DAY * _field(shape, "days", digits)
    return -(seconds + second) if shape["minus"] else seconds + second


def _days(fields: Indices, order: str) -> Array:
    year, month, day = fields[_PLACES_OF_YEAR_MONTH_DAY[order]]
    year = year + np.select([year < 69, year < 100], [2000, 1900])
    valid = (month < 100) & (day < 100)
    return days_since_1970(np.where(valid, (year * 100 + month) * 100 + day, 0))


def _settle_date_order(fields: Indices, sample: re.Match[str], context: ImportContext) -> str:
    if not sample["a"].isdigit():
        return "month-first"
    if len(sample["a"]) == 4:
        return "year-first"
    return context.settle("date_order", lambda: _guess_date_order(fields, sample, context))


def _guess_date_order(fields: Indices, sample: re.Match[str], context: ImportContext) -> str:
    """Of the orders that can read the most dates, all must agree on the time between them."""
    days = {order: _days(fields, order) for order in _possible_orders(fields, sample)}
    most = max(np.isfinite(read).sum() for read in days.values())
    orders = [order for order, read in days.items() if np.isfinite(read).sum() == most]
    elapsed = [days[order] - np.nanmin(days[order], initial=np.inf) for order in orders]
    if not all(np.array_equal(elapsed[0], other, equal_nan=True) for other in elapsed):
        cause = f"Dates such as '{sample.string}' do not show which part is the day."
        raise Ambiguous(cause, "date_order", *orders)
    if len(orders) > 1:
        context.note(f"Dates such as '{sample.string}' were read {orders[0]}.")
    return orders[0]


def _possible_orders(fields: Indices, sample: re.Match[str]) -> list[str]:
    """The likeliest first. Nobody puts the month first with dots, and AM and PM suggest it."""
    orders = ["day-first"]
    if "." not in sample["mark"] and sample["b"].isdigit():
        orders.insert(0 if sample["half"] else 1, "month-first")
    if len(sample["c"]) < 4 and len(set(fields[2, fields[0] >= 0])) > 1:
        orders.append("year-first")
    return orders

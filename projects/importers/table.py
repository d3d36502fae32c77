"""Decides what a table's columns are: time, channels, or tags with their values."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.arrays import Array
from engine.data.signals import Channel
from engine.errors import Problem
from projects.importers.columns import Column, column_named
from projects.importers.inquiry import Inquiry, listed
from projects.importers.limits import check_shape
from projects.importers.settings import AUTO, NONE, Ambiguous
from projects.importers.timing import Clock, find_clocks, is_counter
from projects.importers.traces import Trace
from projects.importers.vocabulary import TAG_NAME, UNIT_KEY, VALUE_NAME, stated_interval, words

_ROWS_AT_ONCE = 200_000


def traces_of(
    columns: list[Column], facts: Sequence[tuple[str, str]], inquiry: Inquiry
) -> list[Trace]:
    """The channels of equally long columns. `facts` may state the sample time."""
    tag = _tag_column(columns, inquiry)
    clocks = find_clocks([c for c in columns if c is not tag], inquiry, tagged=tag is not None)
    rest = [c for c in columns if c is not tag and all(c not in k.columns for k in clocks)]
    if tag is not None:
        return _by_tag(tag, rest, clocks[0].seconds if clocks else None, inquiry)
    if texts := [column.name for column in rest if column.numbers is None]:
        inquiry.note(f"Left out for holding text: {listed(texts)}.")
    header = any(column.named for column in columns)
    numbers = {c: c.numbers for c in rest if c.numbers is not None}
    numbers = {c: n for c, n in numbers.items() if c.named or not np.isnan(n).all()}
    if clocks:
        numbers = {c: n for c, n in numbers.items() if c.named or not is_counter(c, header)}
        _check_resolution(clocks, inquiry)
        return [_timed(c, values, clocks, columns) for c, values in numbers.items()]
    time = _stated_time(numbers, facts, inquiry)
    return [Trace(Channel(c.name, c.unit), values, time) for c, values in numbers.items()]


def _timed(column: Column, values: Array, clocks: list[Clock], columns: list[Column]) -> Trace:
    to_the_left = [k for k in clocks if columns.index(k.columns[0]) < columns.index(column)]
    time = (to_the_left[-1] if to_the_left else clocks[0]).seconds
    if len(clocks) > 1:  # Slower channels end higher up.
        end = np.flatnonzero(np.isfinite(time)).max(initial=-1) + 1
        values, time = values[:end], time[:end]
    return Trace(Channel(column.name, column.unit), values, time)


def _check_resolution(clocks: list[Clock], inquiry: Inquiry) -> None:
    column, seconds = clocks[0].columns[0], clocks[0].seconds
    if not column.holds_stamps or len(seconds) < 5 or inquiry.settings.sample_time:
        return
    if np.mean(seconds[1:] == seconds[:-1]) >= 0.4:
        average = np.nanmax(seconds) / (len(seconds) - 1)
        raise Ambiguous(
            f"The stamps in '{column.name}' are too coarse to tell the rows apart; on average the "
            f"rows are {average:.3g} s apart.",
            "sample_time",
            "SECONDS",
        )


def _stated_time(
    numbers: dict[Column, Array], facts: Sequence[tuple[str, str]], inquiry: Inquiry
) -> Array | None:
    """Time from a stated interval. Columns that only state it or count rows leave `numbers`."""
    facts = list(facts)
    rows = max(map(len, numbers.values()), default=0)
    header = any(column.named for column in numbers)
    for place, (column, values) in enumerate(list(numbers.items())):
        fact = (Channel(column.name, column.unit).label, f"{values[0]:.17e}" if rows else "")
        if stated_interval([fact]) and rows > 1 and np.isnan(values[1:]).all():
            facts.append(fact)
            del numbers[column]
        elif place == 0 and inquiry.settings.time_column == AUTO and is_counter(column, header):
            inquiry.note(f"Column '{column.name}' only counts the rows and was left out.")
            del numbers[column]
    if not (stated := stated_interval(facts)):
        return None
    inquiry.note(f"The sample time of {stated[1]:g} s comes from '{stated[0]}' in the file.")
    return np.arange(rows, dtype=np.float64) * stated[1]


def _value_columns(columns: list[Column]) -> list[Column]:
    return [c for c in columns if c.numbers is not None and VALUE_NAME.fullmatch(words(c.name))]


def _tag_column(columns: list[Column], inquiry: Inquiry) -> Column | None:
    asked = inquiry.settings.tag_column
    texts = [c for c in columns if c.texts is not None and not c.holds_stamps]
    named = [c for c in columns if TAG_NAME.fullmatch(words(c.name)) and not c.holds_stamps]
    tag: Column | None
    if asked not in (AUTO, NONE):
        tag = column_named(asked, columns)
    else:
        # A tag may be a number, but 'Signal' or 'Sensor' is more often a channel.
        named = [c for c in named if c in texts or words(c.name).endswith(("id", "index"))]
        guesses = named if _value_columns(columns) else []
        guesses = guesses or [column for column in texts if _interleaves(column, columns)]
        tag = guesses[0] if guesses and asked == AUTO else None
    if texts or tag:
        inquiry.offer("tag_column", [NONE, *(c.name for c in columns if not c.holds_stamps)])
        inquiry.used["tag_column"] = tag.name if tag else NONE
    return tag


def _interleaves(column: Column, columns: list[Column]) -> bool:
    """Whether a few labels take turns while the time stands still."""
    labels = column.cells[:1000]
    times = [c for c in columns if c.holds_stamps][-1:] or [c for c in columns if c is not column]
    if len(labels) < 4 or not times or pd.isna(labels).mean() > 0.1:
        return False
    stamps = times[0].cells[:1000]
    pairs = set(zip(labels, stamps, strict=True))
    few = max(len(set(labels)), len(set(stamps))) <= 0.7 * len(labels)
    return few and len(pairs) >= 0.95 * len(labels)


def _tag_codes(tag: Column, inquiry: Inquiry) -> tuple[NDArray[np.int16], list[str]]:
    """For each row, its tag's place among the sorted names; -1 if it has none."""
    codes = np.empty(len(tag.cells), np.int16)
    places: dict[str, int] = {}
    for start in range(0, len(codes), _ROWS_AT_ONCE):
        inquiry.tick()
        found, labels = pd.factorize(tag.cells[start : start + _ROWS_AT_ONCE])
        names = (n.strip() if isinstance(n, str) else f"{tag.name} {n:.15g}" for n in labels)
        known = [places.setdefault(name, len(places)) for name in names]
        check_shape(0, len(places))
        codes[start : start + _ROWS_AT_ONCE] = np.array([*known, -1])[found]
    ranks = np.append(np.argsort(np.argsort(list(places))), -1).astype(np.int16)
    return ranks[codes], sorted(places)


def _by_tag(
    tag: Column, columns: list[Column], time: Array | None, inquiry: Inquiry
) -> list[Trace]:
    numeric = [column for column in columns if column.numbers is not None]
    inquiry.offer("value_column", [column.name for column in numeric])
    asked = inquiry.settings.value_column
    values = [column_named(asked, numeric)] if asked != AUTO else _value_columns(numeric) or numeric
    if not values:
        raise Problem(f"No column of numbers goes with the tags in '{tag.name}'.")
    if len(values) == 1:
        inquiry.used["value_column"] = values[0].name
    units = next((c.texts for c in columns if UNIT_KEY.fullmatch(words(c.name))), None)
    inquiry.note(f"Each row holds one tag, named in '{tag.name}'.")
    if unused := [column.name for column in columns if column not in values]:
        inquiry.note(f"Not read as channels: {listed(unused)}.")
    codes, labels = _tag_codes(tag, inquiry)
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(len(labels) + 1))
    traces = []
    for code, name in enumerate(labels):
        inquiry.tick()
        if not name or name[0] == name[-1] == "$":  # WinCC logs marks such as $RT_OFF$.
            continue
        rows = order[bounds[code] : bounds[code + 1]]
        own_time = None if time is None else time[rows]
        if own_time is not None and np.isnan(own_time).all():  # a repeated header or a remark
            inquiry.note(f"Left out for lack of time stamps: '{name}'.")
            continue
        unit = units[rows[0]] if units is not None and isinstance(units[rows[0]], str) else ""
        for column in values:
            full_name = name if len(values) == 1 else f"{name} {column.name}"
            channel = Channel(full_name, unit or column.unit)
            traces.append(Trace(channel, column.cells[rows], own_time))
    return traces

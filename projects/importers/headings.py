"""Takes names, units and stated facts from the rows above a table and the margin beside it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.data.signals import Channel
from projects.importers.cells import Kind
from projects.importers.inquiry import Inquiry
from projects.importers.layout import Layout
from projects.importers.rows import Row
from projects.importers.settings import Ambiguous
from projects.importers.traces import told_apart
from projects.importers.units import is_unit
from projects.importers.vocabulary import NAME_KEY, UNIT_KEY, split_unit, words

_COMMENT_MARK = re.compile(r"^(#+|%+|//|;)\s*")


@dataclass(frozen=True)
class Headings:
    names: list[str]  # for every column; empty where it has none
    units: list[str]
    facts: list[tuple[str, str]]  # (label, value), such as ("Sample rate", "100 Hz")
    margin: set[int]  # columns that hold facts and no samples


def find_headings(layout: Layout, inquiry: Inquiry, labels: Sequence[str] = ()) -> Headings:
    """`labels` are those that stood beside the values in each line."""
    rows = [_aligned(row, layout) for row in layout.preamble]
    header = None if any(labels) else _header(rows, layout, inquiry)
    inquiry.used["header_row"] = header.line + 1 if header else 0
    # Now and then two lines run together, which must not widen the table.
    usual = sorted(len(row.kinds) for row in layout.body)[len(layout.body) * 9 // 10]
    width = max(len(layout.typical), len(header.kinds) if header else usual)
    labels = [*(header.cells if header else labels), *[""] * width][:width]
    names, units = map(list, zip(*map(split_unit, labels), strict=True))
    keyed = header is not None and (
        _is_keyed(header, rows, layout) or _repeats_its_key(header, rows)
    )
    below = [row for row in rows if header and not keyed and row.line > header.line]
    keyed_units = [
        r for r in rows if UNIT_KEY.fullmatch(words(r.cells[0])) and len(r.kinds) <= width
    ]
    if unit_rows := [row for row in below if header and _holds_units(row, layout, header)]:
        _take_units(unit_rows[0], range(len(layout.typical)), units)
    elif keyed_units and 1 < len(layout.typical) <= len(keyed_units[-1].cells):
        _take_units(keyed_units[-1], range(1, width), units)
    if header and keyed:
        _name_time_columns(header, rows, names, units)
    facts = _facts(rows, layout)
    margin = set() if header else _read_margin(layout, names, units, facts)
    units = [layout.units.get(column) or unit for column, unit in enumerate(units)]
    channels = told_apart(list(map(Channel, names, units)))
    return Headings([c.name for c in channels], [c.unit for c in channels], facts, margin)


def _aligned(row: Row, layout: Layout) -> Row:
    """The row without its comment mark, and with labels that spaces tore apart made whole."""
    cells = [_COMMENT_MARK.sub("", row.cells[0]), *row.cells[1:]]
    lacks_first = len(cells) == len(layout.typical) - 1 and row.text.startswith('"')
    if lacks_first and layout.body[0].text.startswith('"1"'):  # R does not name its row numbers.
        return replace(row, cells=["", *cells], kinds=(Kind.EMPTY, *row.kinds))
    if row.kinds == (Kind.STAMP, *[Kind.TEXT] * (len(layout.typical) - 1)):
        cells[0] = ""  # A terminal stamps the header too.
    if layout.separator != " ":
        return replace(row, cells=cells)
    text = " ".join(cells).strip()
    if len(cells) != len(layout.typical) or not cells[0]:
        cells = [cell for cell in cells if cell] or [""]
    if len(cells) > len(layout.typical):
        spaced = re.split(r"\s{2,}|\t", _COMMENT_MARK.sub("", row.text.strip()))
        with_units = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", text)
        cells = spaced if len(spaced) == len(layout.typical) else with_units
    if layout.typical[:2] == (Kind.STAMP, Kind.STAMP) and len(cells) == len(layout.typical) - 1:
        cells = [cells[0], *cells]
    return replace(row, cells=cells)


def _header(rows: list[Row], layout: Layout, inquiry: Inquiry) -> Row | None:
    if (asked := inquiry.settings.header_row) >= 0:
        header = next((row for row in rows if row.line + 1 == asked), None)
        if asked and not header:
            cause = f"Row {asked} is empty or does not lie above the data."
            raise Ambiguous(cause, "header_row", "ROW")
        return header
    full = [row for row in rows if _could_name(row, layout)]
    for row in reversed(full):
        if _is_keyed(row, rows, layout):
            return row
    if properties := [row for row in full if _repeats_its_key(row, rows)]:
        # Spaces in the names have spoilt the Name row.
        return max(properties, key=lambda row: len({c for c in row.cells if c[:1].isalpha()}))
    while len(full) > 1 and _describes(full[-1], full[-2], layout):
        full.pop()
    if full:
        return full[-1]
    if rows and rows[-1].line + 1 == layout.body[0].line and layout.separator != " ":
        last, columns = rows[-1], len(layout.typical)
        if 1 < len(last.kinds) <= len(last.cells) < columns and set(last.kinds) == {Kind.TEXT}:
            raise Ambiguous(
                f"Row {last.line + 1} has {len(last.cells)} names for {columns} columns. Check "
                "that the decimal mark is not also the separator.",
                "header_row",
                str(last.line + 1),
                "0",
            )
    return None


def _could_name(row: Row, layout: Layout) -> bool:
    columns = layout.value_columns
    if len(row.cells) <= columns[-1] or Kind.TEXT not in row.kinds:
        return False
    if layout.separator == " " and len(row.cells) != len(layout.typical):
        return False
    named = [column for column in columns if row.cell(column)]
    # Rules, and properties that are spelled out for each column
    if all(re.search(r"^\w+ ?= ?[-+]?\d|^[-=_:]{2,}$", row.cell(column)) for column in named):
        return False
    # Channels may be numbered, but a date or a fraction is the value of a setting.
    if any(row.kind(c) is not Kind.TEXT and re.search(r"\d[-.,:/]\d", row.cell(c)) for c in named):
        return False
    if row.cells[0].endswith((":", "=")) and row.kind(len(row.kinds) - 1) is not Kind.TEXT:
        return False
    return len(named) > len(columns) / 2 or (len(columns) == 2 and named == columns[1:])


def _describes(row: Row, above: Row, layout: Layout) -> bool:
    """Whether a row gives the units or types of columns that the row above it names."""
    cells, upper = ([r.cell(c) for c in layout.value_columns] for r in (row, above))
    if row.line != above.line + 1:
        return all(map(is_unit, cells))
    repeats = len(cells) > 1 and len(set(cells[len(cells) > 2 :])) == 1 < len(set(upper))
    return repeats or _holds_units(row, layout, above)


def _holds_units(row: Row, layout: Layout, header: Row) -> bool:
    filled = [column for column in layout.value_columns if row.cell(column)]
    known = sum(is_unit(row.cell(column)) for column in filled)
    # One-letter names, such as t, V and I, are easily taken for units.
    names = {words(split_unit(row.cell(column))[0]) for column in filled}
    if any(words(header.cell(column)).endswith("date time") for column in filled):
        names.discard("time")
    return known > 0 and 2 * known >= len(filled) and names.isdisjoint({"t", "time", "zeit"})


def _take_units(row: Row, columns: range, units: list[str]) -> None:
    for column in columns:
        unit = re.sub(r"^[(\[](.*)[)\]]$|(?<=\S) \(\w+\)$|^\w+:", r"\1", row.cell(column))
        if unit not in ("", "-", "None"):
            units[column] = unit


def _is_keyed(row: Row, rows: list[Row], layout: Layout) -> bool:
    """Whether this is the Name row of a preamble that has one property in each row."""
    if not NAME_KEY.fullmatch(words(row.cells[0])) or layout.typical[0] is Kind.TEXT:
        return False
    if len(layout.typical) > 2:
        return len(row.kinds) >= len(layout.typical)
    # With two columns, any list of settings has this shape.
    return any(words(r.cells[0]).startswith("sample time") for r in rows if r.line > row.line)


def _repeats_its_key(row: Row, rows: list[Row]) -> bool:
    """Whether this is one of many rows that name their property before each group of values."""

    def key_columns(of: Row) -> list[int]:
        return [column for column, cell in enumerate(of.cells) if cell == of.cells[0]]

    own = key_columns(row)
    if not row.cells[0] or len(own) < 2 or 1 in own:
        return False
    return len({other.cells[0] for other in rows if key_columns(other) == own}) > 3


def _name_time_columns(header: Row, rows: list[Row], names: list[str], units: list[str]) -> None:
    """Below each column of property names stand the times of the columns to its right."""
    stated = [split_unit(r.cells[0]) for r in rows if words(r.cells[0]).startswith("sample time")]
    columns = [column for column in range(len(names)) if header.cell(column) == header.cells[0]]
    # TwinCAT's pairs count milliseconds also where a short header does not say so.
    unit = stated[0][1] if stated else "ms" if len(columns) > 1 else ""
    for column in columns:
        names[column], units[column] = "Time", unit


def _facts(rows: list[Row], layout: Layout) -> list[tuple[str, str]]:
    """Everything that may be a label with its value: within a cell, beside it or below it."""
    facts = []
    for row in rows:
        cells = [row.text.strip()] if layout.separator == " " else row.cells
        for cell in [*cells, row.text.strip()]:
            label, *value = re.split("[:=]", _COMMENT_MARK.sub("", cell), maxsplit=1)
            facts += [(label, value[0])] if value else []
        for column, (label, beside) in enumerate(pairwise(row.cells)):
            unit = row.cell(column + 2) if row.kind(column + 2) is Kind.TEXT else ""
            facts.append((label.rstrip(":= "), f"{beside} {unit if is_unit(unit) else ''}"))
    for upper, lower in pairwise(rows):
        facts += zip(upper.cells, lower.cells, strict=False)
    return facts


def _read_margin(
    layout: Layout, names: list[str], units: list[str], facts: list[tuple[str, str]]
) -> set[int]:
    """Some oscilloscopes list their settings to the left of the first samples."""
    margin: set[int] = set()
    values = layout.value_columns
    for column in range(len(layout.typical) - 2):
        unused = layout.typical[column : column + 2] == (Kind.EMPTY, Kind.EMPTY)
        if not unused or column in margin or layout.body[0].kind(column) is not Kind.TEXT:
            continue
        first = next(value for value in values if value > column)
        margin.update(range(column, first))
        described = first + 1 if first + 1 in values else first
        for row in layout.body:
            label, value = row.cell(column), row.cell(column + 1)
            facts += [(label, value)] if label else []
            if NAME_KEY.fullmatch(words(label)):
                names[described] = value
            elif UNIT_KEY.fullmatch(words(label)):
                units[described] = value
        if described != first:
            names[first] = "Time"
    return margin

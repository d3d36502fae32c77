"""Gathers a table's data rows into columns, and reads the cells that pandas could not."""

import math
import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Array, Mask
from engine.errors import Problem
from projects.importers.blocks import Cells, parsed_blocks
from projects.importers.cells import MISSING, Kind, kind_of, quantity_in, readings
from projects.importers.columns import Column, Texts
from projects.importers.headings import Headings
from projects.importers.inquiry import Inquiry
from projects.importers.layout import Layout
from projects.importers.limits import check_shape
from projects.importers.sections import Remark
from projects.importers.settings import AUTO, Ambiguous
from projects.importers.traces import unique_names
from projects.importers.units import factor

_BEGINS_AS_NUMBER = re.compile(r"[-+]?\.?\d++(?!\.[A-Za-z]{2})")  # 1.Variable does not


@dataclass
class _Gathered:
    """One column, as far as it has been read."""

    name: str
    unit: str
    kind: Kind
    pieces: list[Any] = field(default_factory=list)
    decimal: str = ""  # as the column's own cells have shown it
    unreadable: int = 0
    example: str = ""


def read_body(
    blocks: Iterable[str], layout: Layout, headings: Headings, inquiry: Inquiry
) -> tuple[list[Column], list[Remark]]:
    names = unique_names(name or f"col{place}" for place, name in enumerate(headings.names, 1))
    gathered = {
        place: _Gathered(name, headings.units[place], _column_kind(place, layout))
        for place, name in enumerate(names)
        if place not in headings.margin
    }
    rows = crowded_rows = kept_rows = 0
    remarks: list[Remark] = []
    texts = [place for place, column in gathered.items() if column.kind is not Kind.NUMBER]
    with closing(parsed_blocks(blocks, layout, len(names), texts)) as parsed:
        for cells in parsed:
            inquiry.tick()
            crowded = _crowded_rows(cells, len(names))
            kept, text_rows = _data_rows(cells, layout, gathered)
            kept &= ~crowded
            crowded_rows += int(crowded.sum())
            remarks += _remarks(cells[: len(names)], text_rows, kept, kept_rows)
            kept_rows += int(np.count_nonzero(kept))
            rows += len(kept)
            check_shape(rows, len(gathered))
            selection = slice(None) if kept.all() else kept
            for place, column in gathered.items():
                piece = cells[place][selection]
                if column.kind is Kind.NUMBER and piece.dtype == object:
                    piece = _numbers(piece, column, layout, inquiry)
                column.pieces.append(piece)
    if crowded_rows > max(1, rows / 20):
        raise Problem(f"{crowded_rows} rows have more numbers than the table has columns.")
    if crowded_rows:
        inquiry.note(f"Rows left out for having more numbers than columns: {crowded_rows}.")
    if remarks:
        example = remarks[0][1][0][:60]
        inquiry.note(f"Rows of text left out: {len(remarks)}, starting with '{example}'.")
    numeric = [column for column in gathered.values() if column.kind is Kind.NUMBER]
    table = np.empty((kept_rows, len(numeric)), order="F")
    for column, numbers in zip(numeric, table.T, strict=True):
        inquiry.tick()
        column.pieces = [np.concatenate(column.pieces, out=numbers)]
    named = [bool(name) for name in headings.names]
    return [_finished(c, named[place], inquiry) for place, c in gathered.items()], remarks


def _column_kind(place: int, layout: Layout) -> Kind:
    usual = layout.typical[place] if place < len(layout.typical) else Kind.EMPTY
    if usual in (Kind.NUMBER, Kind.STAMP):
        return usual
    kinds = [row.kind(place) for row in layout.body if row.cell(place) not in MISSING]
    if usual is Kind.TEXT and Kind.NUMBER not in kinds:
        return Kind.TEXT
    # A stretch of words, as a failed sensor leaves, does not make a text column.
    return Kind.STAMP if kinds.count(Kind.STAMP) > len(kinds) / 4 else Kind.NUMBER


def _crowded_rows(cells: Cells, width: int) -> Mask:
    """The rows whose numbers go on past the last column. Notes beside a table stand apart."""
    crowded = np.zeros(len(cells[0]), bool)
    for surplus in cells[width : width + 1]:
        filled = np.flatnonzero(pd.notna(surplus))
        crowded[filled] = [bool(readings(str(cell))) for cell in surplus[filled]]
    return crowded


def _data_rows(
    cells: Cells, layout: Layout, gathered: dict[int, _Gathered]
) -> tuple[Mask, list[int]]:
    """Which rows are data, and which are text."""
    first, witness = layout.value_columns[0], layout.typical.index(Kind.NUMBER)
    kept: Mask = pd.notna(cells[witness])
    if not kept.all():
        for place in gathered:
            kept |= pd.notna(cells[place])
    if first > 1 or layout.typical[0] is Kind.TEXT or cells[0].dtype != object:
        return kept, []
    if layout.typical[0] is Kind.STAMP and cells[witness].dtype != object:
        return kept, []  # A search among stamps is slow; rows without one are left out later.
    labels = {row: cell for row, cell in enumerate(cells[0]) if _is_label(cell)}
    remarks = []
    for row, label in labels.items():
        # Remarks hold no numbers; the headers of further segments and totals come in groups or
        # last. Any other row is a sample with one bad cell.
        others = (str(cells[place][row]) for place in layout.value_columns if place)
        grouped = any(labels.get(near, label) != label for near in (row - 1, row + 1))
        has_numbers = any(readings(cell) or quantity_in(cell) for cell in others) or (
            len(cells) == 1 and label.strip() != ""
        )
        if not label.strip():
            kept[row] &= has_numbers
        elif grouped or not has_numbers or label[0] in "#%" or not kept[row + 1 :].any():
            kept[row] = False
            remarks.append(row)
    return kept, remarks


def _is_label(cell: object) -> bool:
    if not isinstance(cell, str) or _BEGINS_AS_NUMBER.match(cell):
        return False
    return kind_of(cell) in (Kind.TEXT, Kind.EMPTY)


def _remarks(cells: Cells, rows: list[int], kept: Mask, above: int) -> list[Remark]:
    places = (above + np.cumsum(kept)[rows]).tolist() if rows else []
    return [
        (place, ["" if pd.isna(column[row]) else str(column[row]).strip() for column in cells])
        for place, row in zip(places, rows, strict=True)
    ]


def _numbers(cells: Texts, column: _Gathered, layout: Layout, inquiry: Inquiry) -> Array:
    """Read cells among which pandas met something other than plain numbers."""
    codes, distinct = pd.factorize(cells)
    found = []
    for count, cell in enumerate(distinct):
        if count % 5000 == 0:
            inquiry.tick()
        found.append(_readings_in(column.unit, str(cell)))
    votes = [mark for options in found if len(options) == 1 for mark in options]
    if votes and not column.decimal:
        column.decimal = max(".,", key=votes.count)
    numbers = np.full(len(distinct) + 1, math.nan)  # Empty cells have the code -1.
    unreadable = np.zeros(len(numbers), bool)
    for index, (cell, options) in enumerate(zip(map(str, distinct), found, strict=True)):
        if len(set(options.values())) == 1:
            numbers[index] = next(iter(options.values()))
        elif options:
            numbers[index] = options[column.decimal or _mark_for(cell, column, layout, inquiry)]
        elif cell.strip() and cell.strip() not in MISSING:
            unreadable[index] = True
            column.example = column.example or cell
    column.unreadable += int(unreadable[codes].sum())
    result: Array = numbers[codes]
    return result


def _readings_in(unit: str, cell: str) -> dict[str, float]:
    """Like `readings`, where a cell may carry its column's unit or a multiple of it."""
    if plain := readings(cell):
        return plain
    number, own = quantity_in(cell) or ("", "")
    scale = factor(own, unit) if unit or " " not in cell.strip() else None  # 5m, but not 5 m
    return {mark: value * scale for mark, value in readings(number).items()} if scale else {}


def _mark_for(cell: str, column: _Gathered, layout: Layout, inquiry: Inquiry) -> str:
    """The decimal mark for a cell like 1,234 in a column that does not settle it."""
    usual = layout.decimal or ("," if layout.separator == ";" and "," in cell else ".")
    if usual in cell or inquiry.settings.decimal != AUTO:
        return usual
    raise Ambiguous(
        f"'{cell}' in column '{column.name}' may have a decimal mark or a thousands separator.",
        "decimal",
        "comma",
        "point",
    )


def _finished(column: _Gathered, named: bool, inquiry: Inquiry) -> Column:
    inquiry.tick()
    unit, pieces, column.pieces = column.unit, column.pieces, []
    if column.kind is not Kind.NUMBER:
        texts = np.concatenate(pieces)
        return Column(column.name, unit, None, texts, column.kind is Kind.STAMP, named=named)
    (numbers,) = pieces
    if column.unreadable and np.isnan(numbers).all():
        return Column(column.name, unit, texts=np.full(len(numbers), math.nan, object), named=named)
    if column.unreadable:
        inquiry.note(
            f"Cells of '{column.name}' that are not numbers count as missing: {column.unreadable}, "
            f"starting with '{column.example[:60]}'."
        )
    return Column(column.name, unit, numbers, named=named)

"""Lines of text as rows of cells, each of a kind."""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

from projects.importers.cells import Kind, kind_of, quantity_in
from projects.importers.units import factor

Pattern = tuple[Kind, ...]
VALUES = (Kind.NUMBER, Kind.STAMP)
JUDGED_LINES = 40
# Cells that differ only in their digits are of one kind, so few need a closer look.
ALIKE = str.maketrans("23456789", "11111111")
_kind_of = lru_cache(4096)(kind_of)
_quantity_in = lru_cache(4096)(quantity_in)


@dataclass(frozen=True)
class Row:
    line: int  # where it starts, counted from 0
    text: str
    cells: list[str]
    kinds: Pattern  # without the empty cells at the end

    def kind(self, column: int) -> Kind:
        return self.kinds[column] if column < len(self.kinds) else Kind.EMPTY

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def split_rows(lines: list[str], separator: str) -> list[Row]:
    spaced = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(
        spaced if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    rows, line = [], 0
    for cells in reader:
        kinds = [_kind_of(cell.translate(ALIKE)) for cell in cells]
        while kinds and kinds[-1] is Kind.EMPTY:
            kinds.pop()
        if kinds and not re.fullmatch(r"sep=.\s*", lines[line]):  # That is a hint for Excel.
            cells = [cell.replace("\n", " ").strip() for cell in cells]
            rows.append(Row(line, lines[line], cells, tuple(kinds)))
        line = reader.line_num
    return rows


def with_quantities(rows: list[Row]) -> tuple[list[Row], dict[int, str]]:
    """The rows with cells like 1.5 V as numbers where they fill a column, and those units."""
    patterns = {row.kinds for row in rows[-JUDGED_LINES:]}
    texts = {c for kinds in patterns for c, kind in enumerate(kinds) if kind is Kind.TEXT}
    units = {c: unit for c in texts if (unit := _unit_of_column(rows, c)) is not None}

    def kinds(row: Row) -> Pattern:
        return tuple(
            Kind.NUMBER if column in units and _unit_in(row, column) else kind
            for column, kind in enumerate(row.kinds)
        )

    return [replace(row, kinds=kinds(row)) for row in rows] if units else rows, units


def _unit_of_column(rows: list[Row], column: int) -> str | None:
    last = [row for row in rows[-JUDGED_LINES:] if row.kind(column) is not Kind.EMPTY]
    found = [unit for row in last if (unit := _unit_in(row, column))]
    if len(found) < 2:
        return None
    bare = sum(bool(re.fullmatch(r"-?\d+[.,]\d+", row.cell(column))) for row in rows)
    if bare > 1 and all(factor(unit, "") for unit in found):
        return ""  # Among bare numbers, the m of 500m is a prefix and not metres.
    unit = Counter(found).most_common(1)[0][0]
    return unit if sum(factor(other, unit) is not None for other in found) > len(last) / 2 else None


def _unit_in(row: Row, column: int) -> str:
    found = row.kind(column) is Kind.TEXT and _quantity_in(row.cell(column))
    return found[1] if found else ""


def last_lines(lines: list[str]) -> list[str]:
    """The lines that are likeliest to be data."""
    return [line for line in lines if any(map(str.isdigit, line))][-JUDGED_LINES:]


def split_each(lines: list[str], separator: str) -> list[Row]:
    """Line by line, so that a stray quotation mark spoils only one."""
    return with_quantities([row for line in lines for row in split_rows([line], separator)])[0]


def digits_in_values(rows: list[Row]) -> int:
    values = (row.cell(column) for row in rows for column in value_columns(row.kinds))
    return sum(map(str.isdigit, "".join(values)))


def value_columns(kinds: Pattern) -> list[int]:
    return [column for column, kind in enumerate(kinds) if kind in VALUES]


def typical_kinds(rows: list[Row]) -> Pattern:
    """Late rows and rows without words count most, so that a long preamble does not win."""
    places: dict[Pattern, int] = defaultdict(int)
    for place, row in enumerate(rows, 1):
        places[row.kinds] += place
    weights = {
        kinds: weight * (kinds.count(Kind.NUMBER)) / (1 + kinds.count(Kind.TEXT))
        for kinds, weight in places.items()
        if Kind.NUMBER in kinds
    }
    return max(weights, key=weights.__getitem__, default=())

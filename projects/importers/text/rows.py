"""Lines of text as rows of cells, each of a kind."""

import csv
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import lru_cache

from projects.importers.numbers import MISSING, quantity_in, readings
from projects.importers.stamp_forms import stamp_in
from projects.importers.units import factor


class CellKind(IntEnum):  # Rows of plain enumerations are slow to hash.
    """What a cell spells. A mark for a missing value counts as a number."""

    EMPTY = auto()
    NUMBER = auto()
    STAMP = auto()
    TEXT = auto()


EMPTY, NUMBER, STAMP, TEXT = CellKind
Kinds = tuple[CellKind, ...]
JUDGED_LINES = 40
# Cells that differ only in their digits are of one kind, so few need a closer look.
ALIKE = str.maketrans("23456789", "11111111")
_quantity_in = lru_cache(4096)(quantity_in)


@lru_cache(4096)
def kind_of(cell: str) -> CellKind:
    """Whether a cell spells nothing, a number, a date or clock time, or words."""
    cell = cell.strip()
    if not cell:
        return EMPTY
    if cell in MISSING or readings(cell):
        return NUMBER
    return STAMP if stamp_in(cell) else TEXT


@dataclass(frozen=True)
class TextRow:
    """One row near the start of a file."""

    line: int  # where it starts, counted from 0
    text: str
    cells: list[str]
    kinds: Kinds  # without the empty cells at the end

    def kind(self, column: int) -> CellKind:
        """Empty beyond the row's end."""
        return self.kinds[column] if column < len(self.kinds) else EMPTY

    def cell(self, column: int) -> str:
        """Empty beyond the row's end."""
        return self.cells[column] if column < len(self.cells) else ""


def split_rows(lines: list[str], separator: str) -> list[TextRow]:
    """The rows that are not empty."""
    spaced = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(
        spaced if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    rows = []
    line = 0
    for cells in reader:
        kinds = [kind_of(cell.translate(ALIKE)) for cell in cells]
        while kinds and kinds[-1] is EMPTY:
            kinds.pop()
        if kinds and not re.fullmatch(r"sep=.\s*", lines[line]):  # That is a hint for Excel.
            cells = [cell.replace("\n", " ").strip() for cell in cells]
            rows.append(TextRow(line, lines[line], cells, tuple(kinds)))
        line = reader.line_num
    return rows


def with_quantities(rows: list[TextRow]) -> tuple[list[TextRow], dict[int, str]]:
    """The rows with cells like 1.5 V as numbers where they fill a column, and those units."""
    patterns = {row.kinds for row in rows[-JUDGED_LINES:]}
    texts = {column for kinds in patterns for column, kind in enumerate(kinds) if kind is TEXT}
    found = {column: _unit_of_column(rows, column) for column in texts}
    units = {column: unit for column, unit in found.items() if unit is not None}

    def with_numbers(row: TextRow) -> TextRow:
        kinds = (
            NUMBER if column in units and _unit_in(row, column) else kind
            for column, kind in enumerate(row.kinds)
        )
        return replace(row, kinds=tuple(kinds))

    return list(map(with_numbers, rows)) if units else rows, units


def _unit_of_column(rows: list[TextRow], column: int) -> str | None:
    last = [_unit_in(row, column) for row in rows[-JUDGED_LINES:] if row.kind(column) is not EMPTY]
    found = list(filter(None, last))
    if len(found) < 2:
        return None
    bare = sum(bool(re.fullmatch(r"-?\d+[.,]\d+", row.cell(column))) for row in rows)
    if bare > 1 and all(factor(unit, "") for unit in found):
        return ""  # Among bare numbers, the m of 500m is a prefix and not metres.
    unit = Counter(found).most_common(1)[0][0]
    return unit if sum(factor(other, unit) is not None for other in found) > len(last) / 2 else None


def _unit_in(row: TextRow, column: int) -> str:
    found = row.kind(column) is TEXT and _quantity_in(row.cell(column))
    return found[1] if found else ""


def last_lines(lines: list[str]) -> list[str]:
    """The lines that are likeliest to be data."""
    return [line for line in lines if any(map(str.isdigit, line))][-JUDGED_LINES:]


def ditto_mark(separator: str) -> re.Pattern[str]:
    """A quotation mark that is a cell by itself."""
    other = f"[^{re.escape(separator)}\\r\\n]"
    return re.compile(f'"(?<!{other}")(?!{other})')


def split_each(lines: list[str], separator: str) -> list[TextRow]:
    """Line by line, so that a stray quotation mark spoils only one."""
    mended = (ditto_mark(separator).sub('""', line) for line in lines)
    return with_quantities([row for line in mended for row in split_rows([line], separator)])[0]


def digits_in_values(rows: list[TextRow]) -> int:
    """How many digits stand in cells that are numbers or stamps."""
    values = (row.cell(column) for row in rows for column in value_columns(row.kinds))
    return sum(map(str.isdigit, "".join(values)))


def value_columns(kinds: Kinds) -> list[int]:
    """The places of numbers and stamps."""
    return [column for column, kind in enumerate(kinds) if kind in (NUMBER, STAMP)]


def typical_kinds(rows: list[TextRow]) -> Kinds:
    """Late rows and rows without words count most, so that a long preamble does not win."""
    places: dict[Kinds, int] = defaultdict(int)
    for place, row in enumerate(rows, 1):
        places[row.kinds] += place
    weights = {
        kinds: weight * kinds.count(NUMBER) / (1 + kinds.count(TEXT))
        for kinds, weight in places.items()
        if NUMBER in kinds
    }
    return max(weights, key=weights.__getitem__, default=())

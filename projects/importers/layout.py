"""Finds a table in the first lines of a text: its separator, its columns and where it starts.

The commonest pattern of cell kinds is taken for a data row. Whatever stands above the first such
row is the preamble, from which `headings` takes names and units.
"""

import csv
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from engine.errors import Problem
from projects.importers.cells import Kind, kind_of, readings
from projects.importers.inquiry import Inquiry
from projects.importers.limits import check_shape
from projects.importers.settings import AUTO, DECIMAL_MARKS, SEPARATORS, Ambiguous

Pattern = tuple[Kind, ...]
_VALUES = (Kind.NUMBER, Kind.STAMP)
# Cells that differ only in their digits are of one kind, so few need a closer look.
_ALIKE = str.maketrans("23456789", "11111111")
_kind_of = lru_cache(4096)(kind_of)
_JUDGED = 40  # lines, to tell the separator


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


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str  # empty if the first lines do not tell
    typical: Pattern
    preamble: list[Row]  # without empty rows, like `body`
    body: list[Row]  # the first data rows

    @property
    def value_columns(self) -> list[int]:
        return _value_columns(self.typical)


def find_layout(lines: list[str], inquiry: Inquiry, separator: str = "") -> Layout:
    """`separator` is given where the format fixes it."""
    settings = inquiry.settings
    for setting in (
        "decimal",
        "header_row",
        "first_data_row",
        *([] if separator else ["separator"]),
    ):
        inquiry.offer(setting)
    skipped = settings.first_data_row - 1 if settings.first_data_row else settings.header_row
    if separator:
        rows = _split(lines, separator)
    else:
        name, rows = _choose_separator(lines, skipped, inquiry)
        inquiry.used["separator"], separator = name, SEPARATORS[name]
    check_shape(0, max((len(row.cells) for row in rows), default=0))
    candidates = [row for row in rows if row.line >= skipped]
    typical = _typical(candidates)
    if not typical:
        raise Problem(f"{inquiry.name} has no rows of numbers in its first {len(lines)} lines.")
    body = candidates[0 if settings.first_data_row else _first_data(candidates, typical) :]
    inquiry.used["first_data_row"] = min(body[0].line + 1, 100_000)
    decimal = DECIMAL_MARKS.get(settings.decimal) or _decimal_mark(body)
    if decimal:
        inquiry.used["decimal"] = "point" if decimal == "." else "comma"
    return Layout(separator, decimal, typical, rows[: len(rows) - len(body)], body)


def _split(lines: list[str], separator: str) -> list[Row]:
    spaced = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(
        spaced if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )
    rows, line = [], 0
    for cells in reader:
        kinds = [_kind_of(cell.translate(_ALIKE)) for cell in cells]
        while kinds and kinds[-1] is Kind.EMPTY:
            kinds.pop()
        if kinds and not re.fullmatch(r"sep=.\s*", lines[line]):  # That is a hint for Excel.
            cells = [cell.replace("\n", " ").strip() for cell in cells]
            rows.append(Row(line, lines[line], cells, tuple(kinds)))
        line = reader.line_num
    return rows


def _choose_separator(lines: list[str], skipped: int, inquiry: Inquiry) -> tuple[str, list[Row]]:
    """The separator that leaves the most digits of the last lines in cells that are values."""
    settings = inquiry.settings
    if settings.separator != AUTO:
        return settings.separator, _split(lines, SEPARATORS[settings.separator])
    text = "".join(lines)
    names = [name for name, separator in SEPARATORS.items() if separator in text]
    if settings.decimal == "comma" and "comma" in names and '"' not in text:
        names.remove("comma")
    # One that does not occur stands for a single column.
    names += [name for name in ("tab", "semicolon", "bar") if name not in names][:1]
    last = [line for line in lines[max(skipped, 0) :] if any(map(str.isdigit, line))][-_JUDGED:]
    scores, single = {}, set()
    well_separated = False
    for name in names:
        inquiry.tick()
        rows = [row for line in last for row in _split([line], SEPARATORS[name])]
        typical = _typical(rows)
        values = (row.cell(column) for row in rows for column in _value_columns(row.kinds))
        scores[name] = float(sum(map(str.isdigit, "".join(values))) if typical else 0)
        # Remarks and clock times hold numbers between spaces and colons.
        texts = typical.count(Kind.TEXT)
        if name == "space" and (well_separated or 2 * texts >= len(typical)):
            scores[name] /= 100
        if name == "colon" and texts:
            scores[name] = 0
        well_separated |= name != "comma" and len(_value_columns(typical)) > 1
        single |= {name} if len(typical) < 2 else set()
    # The later separators also occur within cells, so they must win clearly.
    names.sort(key=single.__contains__)
    name = next(name for name in names if scores[name] >= 0.8 * max(scores.values()))
    rows = _split(lines, SEPARATORS[name])
    if name == "comma" and name not in single and settings.decimal == AUTO:
        _check_for_lone_column(rows)
    return name, rows


def _check_for_lone_column(rows: list[Row]) -> None:
    """Lines like 12,5 without two names above them may be one column with decimal commas."""
    pairs = [row for row in rows if len(row.cells) > 1]
    if pairs and all(
        re.fullmatch(r"[-+]?\d+,\d+(E[-+]\d+)?", ",".join(row.cells), re.I) for row in pairs
    ):
        firsts = [float(row.cells[0]) for row in pairs]
        if firsts != sorted(set(firsts)):
            raise Ambiguous(
                f"'{','.join(pairs[0].cells)}' in line {pairs[0].line + 1} may be one number or "
                "two.",
                "decimal",
                "comma",
                "point",
            )


def _value_columns(kinds: Pattern) -> list[int]:
    return [column for column, kind in enumerate(kinds) if kind in _VALUES]


def _typical(rows: list[Row]) -> Pattern:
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


def _first_data(rows: list[Row], typical: Pattern) -> int:
    columns = _value_columns(typical)

    def count(row: Row, *kinds: Kind) -> int:
        return sum(row.kind(column) in kinds for column in columns)

    def is_header(row: Row) -> bool:
        return count(row, Kind.TEXT) == len(columns)

    def fits(row: Row) -> bool:
        return any(row.kind(c) is typical[c] for c in columns) and not count(row, Kind.TEXT)

    def is_spoilt_data(index: int) -> bool:
        """One bad cell does not make a header of a data row."""
        row = rows[index]
        words = [row.cell(column) for column in columns if row.kind(column) is Kind.TEXT]
        if len(words) != 1 or len(columns) < 2 or count(row, *_VALUES) != len(columns) - 1:
            return False
        if row.line + 1 != rows[index + 1].line or words[0].startswith(("#", "%")):
            return False
        above = index > 0 and (is_header(rows[index - 1]) or fits(rows[index - 1]))
        return above or bool(re.search(r"\b\d", words[0]))

    matches = [index for index, row in enumerate(rows) if row.kinds == typical]
    first = matches[0]
    # A row or two of numbers above another header are settings that happen to look like data.
    if len(columns) > 1 and len(matches) > 4:
        seen = [row.cells for row in rows[:first]]
        for index in range(first, matches[2]):
            if is_header(rows[index]) and rows[index].cells not in seen:
                first = next(match for match in matches if match > index)
    start = first
    while start > 0 and (fits(rows[start - 1]) or is_spoilt_data(start - 1)):
        start -= 1
    if any(is_header(row) for row in rows[:start][-1:]):
        return start
    # Data may also begin further up, above a message or a stretch of bad cells.
    for index in range(start - 1):
        run = rows[index + 1 : index + 4]
        if is_header(rows[index]) and all(fits(r) and r.kind(0) is typical[0] for r in run):
            return index + 1
    return start


def _decimal_mark(rows: list[Row]) -> str:
    shapes = {cell.translate(_ALIKE) for row in rows for cell in row.cells}
    votes = [mark for found in map(readings, shapes) if len(found) == 1 for mark in found]
    return max(".,", key=votes.count) if votes else ""

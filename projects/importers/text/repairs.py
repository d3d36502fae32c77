"""Mends lines that would shift or swallow values: gaps, stray quotation marks and a cut end."""

import csv
import re

from projects.importers.context import ImportContext
from projects.importers.text.rows import ditto_mark, split_rows, value_columns

LONGEST_CELL_LINES = 20
_CELL = re.compile(r'"[^"]*"|\S+')
_ALL_BUT_QUOTES_AND_LINE_ENDS = bytes(set(range(256)) - set(b'"\n'))


def without_stray_quotes(block: str, separator: str, width: int = 0) -> str:
    """The lines, in which a quotation mark that would swallow data is a plain letter, or no cell.

    `width` is the table's number of columns, if that is known.
    """
    if '"' not in block:
        return block
    block = _without_paired_dittos(block, separator, width)
    quotes = block.encode(errors="replace").translate(None, _ALL_BUT_QUOTES_AND_LINE_ENDS)
    unpaired = quotes.replace(b'""', b"")
    if b'"' not in unpaired:
        return block
    lines = block.split("\n")
    odd = [place for place, marks in enumerate(unpaired.split(b"\n")) if marks]
    closed_at = -1
    for place, following in zip(odd, [*odd[1:], None], strict=True):
        if place == closed_at or not _ends_within_quotes(lines[place], separator):
            continue
        if following and _is_one_row(lines[place : following + 1], separator):
            closed_at = following
        else:
            emptied, count = ditto_mark(separator).subn('""', lines[place])
            lines[place] = emptied if count == 1 else "”".join(lines[place].rsplit('"', 1))
    return "\n".join(lines)


def _without_paired_dittos(block: str, separator: str, width: int) -> str:
    """Two ditto marks in a row look like one quoted cell, but then the row would lack cells."""
    if f'{separator}"{separator}' not in block and f'\n"{separator}' not in block:
        return block
    ditto = ditto_mark(separator)
    lines = block.split("\n")
    emptied = [ditto.subn('""', line) for line in lines]
    width = max([width, *(_width(line, separator) for line, count in emptied if not count)])
    return "\n".join(
        mended if count > 1 and _width(mended, separator) <= width else line
        for line, (mended, count) in zip(lines, emptied, strict=True)
    )


def _width(line: str, separator: str) -> int:
    return len(next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True)))


def _ends_within_quotes(line: str, separator: str) -> bool:
    reader = csv.reader([line, ""], delimiter=separator, skipinitialspace=True)
    next(reader)
    return reader.line_num > 1


def _is_one_row(lines: list[str], separator: str) -> bool:
    """Whether none of the further lines is a row of data like the first."""
    if len(lines) > LONGEST_CELL_LINES:
        return False
    bare = [line.replace('"', "") for line in lines]
    for first in split_rows(bare[:1], separator):
        columns = set(value_columns(first.kinds))
        for row in split_rows(bare[1:], separator):
            if len(row.cells) >= len(first.cells) - 1 > 0 and columns & {*value_columns(row.kinds)}:
                return False
    return True


def without_cut_line(block: str, separator: str, context: ImportContext) -> str:
    """The lines without a last one that lacks its line end and is shorter than any before it."""
    if block.endswith("\n"):
        return block
    *lines, last = block[-100_000:].split("\n")[1:][-200:] or [""]
    rows = [line.split(separator.strip(" ") or None) for line in lines if _digits(line)]
    cells = last.split(separator.strip(" ") or None)
    if len(rows) < 10 or not re.match(r"\W*\d", last) or not _is_short(cells, rows):
        return block
    context.note(f"The last line was cut short and is left out: '{last[:60]}'.")
    return block.removesuffix(last)


def _is_short(cells: list[str], rows: list[list[str]]) -> bool:
    if len(cells) != min(map(len, rows)):
        return len(cells) < min(map(len, rows))
    # Where the number of digits varies, the cell must lack more than that variation.
    digits = [_digits(row[len(cells) - 1]) for row in rows]
    return _digits(cells[-1]) < 2 * min(digits) - max(digits) and not cells[-1].strip().isalpha()


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))


def with_gaps_marked(block: str, full_line: str) -> str:
    """Lines that only spaces divide, with "" for each cell that they lack beside a full one."""
    columns = [cell.span() for cell in _CELL.finditer(full_line.expandtabs())]
    return "\n".join(
        line if len(line.split()) >= len(columns) else _marked(line, columns)
        for line in block.split("\n")
    )


def _marked(line: str, columns: list[tuple[int, int]]) -> str:
    """Aligned cells begin or end where their column does. Others have one space between them."""
    cells = list(_CELL.finditer(line.expandtabs()))
    for side in (1, 0):
        edges = [column[side] for column in columns]
        placed = {cell.span()[side]: cell[0] for cell in cells}
        if placed.keys() <= set(edges):
            return " ".join(placed.get(edge, '""') for edge in edges)
    singly = re.split(r"\s", line.rstrip())
    indented = columns[0][0] > 0
    return line if indented or len(singly) > len(columns) else " ".join(c or '""' for c in singly)

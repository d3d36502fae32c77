"""Finds which cell is empty in a row whose cells only spaces separate."""

import re

_CELL = re.compile(r'"[^"]*"|\S+')


def with_gaps_marked(block: str, full_line: str) -> str:
    """The lines with "" for each cell that they lack, judged by one that lacks none."""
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

"""Finds what stands between the cells of a text table."""

import re

from projects.importers.cells import Kind
from projects.importers.inquiry import Inquiry
from projects.importers.rows import (
    Row,
    digits_in_values,
    last_lines,
    split_each,
    split_rows,
    typical_kinds,
    value_columns,
)
from projects.importers.settings import AUTO, SEPARATORS, Ambiguous


def choose_separator(lines: list[str], skipped: int, inquiry: Inquiry) -> tuple[str, list[Row]]:
    """The separator that leaves the most digits of the last lines in cells that are values."""
    settings = inquiry.settings
    if settings.separator != AUTO:
        return settings.separator, split_rows(lines, SEPARATORS[settings.separator])
    text = "".join(lines)
    names = [name for name, separator in SEPARATORS.items() if separator in text]
    if settings.decimal == "comma" and "comma" in names and '"' not in text:
        names.remove("comma")
    # One that does not occur stands for a single column.
    names += [name for name in ("tab", "semicolon", "bar") if name not in names][:1]
    last = last_lines(lines[max(skipped, 0) :])
    scores, single = {}, set()
    well_separated = False
    for name in names:
        inquiry.tick()
        rows = split_each(last, SEPARATORS[name])
        typical = typical_kinds(rows)
        scores[name] = float(digits_in_values(rows) if typical else 0)
        # Remarks and clock times hold numbers between spaces and colons.
        texts = typical.count(Kind.TEXT)
        if name == "space" and (well_separated or 2 * texts >= len(typical)):
            scores[name] /= 100
        if name == "colon" and texts and typical != (Kind.TEXT, Kind.NUMBER):
            scores[name] = -1
        if len(value_columns(typical)) > 1:
            # Commas may be decimal marks, unless as many of them stand between names.
            well_separated |= name != "comma" or _names_as_many(lines, len(typical))
        single |= {name} if len(typical) < 2 else set()
    # The later separators also occur within cells, so they must win clearly.
    names.sort(key=single.__contains__)
    name = next(name for name in names if scores[name] >= 0.8 * max(scores.values()))
    rows = split_rows(lines, SEPARATORS[name])
    if name == "comma" and name not in single and settings.decimal == AUTO:
        _check_for_lone_column(rows)
    return name, rows


def _names_as_many(lines: list[str], columns: int) -> bool:
    alike = [line for line in lines if line.count(",") == columns - 1]
    return any(row.kinds == (Kind.TEXT,) * columns for row in split_rows(alike[:1], ","))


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

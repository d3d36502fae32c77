"""Text tables: from files, gzipped files and the clipboard."""

import gzip
import io
import locale
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, TextIO, cast

import charset_normalizer

from engine.base.errors import Problem
from projects.importers.columns import upright
from projects.importers.context import ImportContext
from projects.importers.limits import MOST_LINE_LENGTH, check_line, check_unpacked
from projects.importers.logged import LoggedSignal
from projects.importers.settings import AUTO, SEPARATORS, Ambiguous
from projects.importers.table import signals_in_table
from projects.importers.text.body import Remark, read_body
from projects.importers.text.events import event_signals
from projects.importers.text.layout import TableLayout, settle_layout
from projects.importers.text.profiles import settle_headings
from projects.importers.text.repairs import (
    LONGEST_CELL_LINES,
    without_cut_line,
    without_stray_quotes,
)
from projects.importers.text.sections import by_section
from projects.importers.text.separators import guess_separator
from projects.importers.text.templates import LineTemplate, find_template
from projects.importers.unsupported import refuse_other_text

HEAD_LINES = 400  # the layout is found from these
HEAD_CHARACTERS = 2_000_000
BLOCK_CHARACTERS = 3_000_000  # small enough to parse between two looks at the Stop button
_ENCODINGS = ["utf-8", "utf-16", *(f"cp{page}" for page in range(1250, 1259))]
_ENCODINGS += ["gbk", "big5", "cp932", "cp949"]


def read(path: Path, context: ImportContext) -> list[LoggedSignal]:
    """The channels of a text file."""
    size = path.stat().st_size
    with path.open("rb") as file:
        packed = path.suffix.lower() == ".gz"
        content = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
        encoding = context.settle("encoding", lambda: _guess_encoding(content, context), _ENCODINGS)
        content.seek(0)

        def fraction_read() -> float:
            check_unpacked(content.tell(), file.tell())
            return file.tell() / size

        try:
            stream = io.TextIOWrapper(content, encoding, errors="replace")
        except LookupError as error:
            raise Problem(f"There is no encoding '{encoding}'. Try utf-8 or cp1251.") from error
        with stream:
            return _read_stream(stream, fraction_read, context)


def read_pasted(text: str, context: ImportContext, separator: str = "") -> list[LoggedSignal]:
    """The channels of a text. `separator` is given where the format fixes it."""
    stream = io.StringIO(text, newline=None)
    return _read_stream(stream, lambda: stream.tell() / max(len(text), 1), context, separator)


def _guess_encoding(content: IO[bytes], context: ImportContext) -> str:
    start = content.read(65536)
    rest = content.readline(MOST_LINE_LENGTH)
    # Whole lines and an even length, so that no character is cut in two.
    start += rest[: len(rest) // 2 * 2]
    # In order of preference. Unrestricted, the library guesses wrong on files of numbers.
    spelled = ("utf_8", "utf_16", locale.getencoding(), "cp1252")
    candidates = [charset_normalizer.utils.iana_name(name, strict=False) for name in spelled]
    matches = charset_normalizer.from_bytes(start, cp_isolation=candidates)
    possible = {name for match in matches for name in match.could_be_from_charset}
    encoding = next(filter(possible.__contains__, candidates), None)
    if not encoding:
        raise _no_text(context)
    if not encoding.startswith("utf"):
        context.note(f"Letters were read as {encoding}; if they look wrong, set the encoding.")
    return encoding.replace("utf_", "utf-")


def _no_text(context: ImportContext) -> Problem:
    cause = f"{context.name} is no text file, or its letters are in an encoding that must be named."
    return Ambiguous(cause, "encoding")


def _read_stream(
    stream: TextIO, fraction_read: Callable[[], float], context: ImportContext, separator: str = ""
) -> list[LoggedSignal]:
    lines = _head(stream, context)
    template = None
    if not separator:
        separator, template = _settle_separator(lines, context)
    head = template.removed_from("".join(lines), context) if template else "".join(lines)
    table_lines = io.StringIO(without_stray_quotes(head, separator)).readlines()
    layout = settle_layout(table_lines, separator, context)
    headings = settle_headings(layout, template.labels if template else (), context)
    start = "".join(lines[layout.body[0].line :])
    blocks = _blocks(start, stream, layout, template, fraction_read, context)
    columns, remarks = read_body(blocks, layout, headings, context)
    signals = signals_in_table(upright(columns, context), headings.facts, context)
    preamble = [Remark(0, row.cells) for row in layout.preamble]
    events, remarks = event_signals(preamble, remarks, signals, layout, context)
    if remarks:
        example = remarks[0].cells[0][:60]
        context.note(f"Rows of text left out: {len(remarks)}, starting with '{example}'.")
    names = [column.name for column in columns]
    return events + by_section(signals, names, headings.names, preamble + remarks, context)


def _head(stream: TextIO, context: ImportContext) -> list[str]:
    skipped = max(context.given.first_data_row, context.given.header_row)
    lines = [_line(stream).removeprefix("\ufeff")]
    size = 0
    while lines[-1] and len(lines) < skipped + HEAD_LINES and size < HEAD_CHARACTERS:
        lines.append(_line(stream))
        size += len(lines[-1]) if len(lines) > skipped else 0
    lines = list(filter(None, lines))
    context.show(lines)
    if not "".join(lines).strip():
        raise Problem(f"{context.name} is empty.")
    if "\0" in lines[0]:
        raise _no_text(context)
    refuse_other_text("".join(lines[:5]), context.name)
    return lines


def _settle_separator(lines: list[str], context: ImportContext) -> tuple[str, LineTemplate | None]:
    """Lines that have text around their values get tabs in its place."""
    template = find_template(lines) if context.given.separator == AUTO else None
    name = context.settle(
        "separator", lambda: AUTO if template else guess_separator(lines, context)
    )
    return SEPARATORS.get(name, "\t"), template


def _blocks(
    start: str,
    stream: TextIO,
    layout: TableLayout,
    template: LineTemplate | None,
    fraction_read: Callable[[], float],
    context: ImportContext,
) -> Iterator[str]:
    """The table's lines, in blocks of whole rows."""
    following = iter(lambda: stream.read(BLOCK_CHARACTERS) + _line(stream), "")
    for block in chain([start + next(following, "")], following):
        # A quoted cell may go on in the next lines.
        for _ in range(LONGEST_CELL_LINES):
            if '"' not in block or block.count('"') % 2 == 0:
                break
            block += _line(stream)
        context.tick(0.9 * fraction_read())
        block = without_cut_line(block, layout.separator, context)
        yield template.removed_from(block, context) if template else block


def _line(stream: TextIO) -> str:
    return check_line(stream.readline(MOST_LINE_LENGTH))

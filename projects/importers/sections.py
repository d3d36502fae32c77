"""Tables that follow one another in a file, each under names of its own."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from engine.data.signals import Channel
from projects.importers.inquiry import Inquiry
from projects.importers.traces import Trace
from projects.importers.vocabulary import NAME_KEY, split_unit, words

Remark = tuple[int, list[str]]  # the number of data rows above a row of text, and its cells


def by_section(
    traces: list[Trace],
    columns: Sequence[str],
    names: Sequence[str],
    remarks: Sequence[Remark],
    inquiry: Inquiry,
) -> list[Trace]:
    """Gives each stretch of a column to the channel that the text above it names.

    `names` are the header's. `remarks` begin with the rows above the table.
    """
    if not any(row for row, _ in remarks) or any(
        trace.channel.name not in columns for trace in traces
    ):
        return traces
    if any(names):
        sections = _under_headers(traces, columns, names, [r for r in remarks if r[0]])
    else:
        sections = _under_keys(remarks) if len(traces) == 1 else {}
    if len({tuple(channels) for channels in sections.values()}) < 2:
        return traces
    inquiry.note(f"The file holds {len(sections)} tables, one below another.")
    pieces: dict[Channel, list[tuple[Trace, slice]]] = defaultdict(list)
    for (start, channels), stop in zip(sections.items(), [*sections, None][1:], strict=True):
        for channel, trace in zip(channels, traces, strict=True):
            pieces[channel].append((trace, slice(start, stop)))
    return [_joined(channel, own) for channel, own in pieces.items() if channel.name]


def _under_headers(
    traces: list[Trace], columns: Sequence[str], names: Sequence[str], remarks: Sequence[Remark]
) -> dict[int, list[Channel]]:
    """A further header has a name of the first, which a message does not, and other names."""
    sections = {0: [trace.channel for trace in traces]}
    places = [columns.index(trace.channel.name) for trace in traces]
    own = {names[place]: trace.channel for place, trace in zip(places, traces, strict=True)}
    for row, cells in remarks:
        found = [Channel(*split_unit(cell)) for cell in cells]
        if found[0].name in names and sum(bool(channel.name) for channel in found) > 1:
            repeated = [channel.name for channel in found] == list(names)
            named = [found[place] for place in places]
            sections[row] = (
                sections[0] if repeated else [c if c.unit else own.get(c.name, c) for c in named]
            )
    return sections


def _under_keys(remarks: Sequence[Remark]) -> dict[int, list[Channel]]:
    """Lines like `Variable; Flow` name the samples below them."""
    sections = {
        row: [Channel(*split_unit(cells[1].strip()))]
        for row, cells in remarks
        if len(cells) > 1 and NAME_KEY.fullmatch(words(cells[0]))
    }
    return sections if 0 in sections else {}


def _joined(channel: Channel, pieces: list[tuple[Trace, slice]]) -> Trace:
    values = np.concatenate([trace.values[rows] for trace, rows in pieces])
    times = [trace.time[rows] for trace, rows in pieces if trace.time is not None]
    return Trace(channel, values, np.concatenate(times) if times else None)

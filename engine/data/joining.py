"""Files that hold different channels of one recording, such as ROS topics."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.base.arrays import Array
from engine.data.log import Log, TextColumn
from engine.data.sampling.clock import usual_step


def recordings(logs: Sequence[Log]) -> list[list[Log]]:
    """The logs in groups, each of which is one run."""
    groups: list[list[Log]] = []
    for log in logs:
        group = next((group for group in groups if _completes(group, log)), None)
        if group is None:
            groups.append([log])
        else:
            group.append(log)
    return groups


def joined(group: Sequence[Log]) -> Log:
    """One log with a row for each stamp of any. It has the name and the origin of the first."""
    if len(group) == 1:
        return group[0]
    earliest = min(group, key=lambda log: _on_clock_of(group[0], log)[0])
    # Stamps that differ only by the rounding of their offsets are one moment.
    times = [_on_clock_of(earliest, log).round(9) for log in group]
    keys = [time + 1j * _repeat_numbers(time) for time in times]
    rows = np.unique(np.concatenate(keys))  # by time, and then by the order within a stamp
    values = np.full((len(rows), sum(len(log.channels) for log in group)), np.nan)
    whole = replace(group[0], channels=(), texts=())
    for log, key in zip(group, keys, strict=True):
        places = np.searchsorted(rows, key)
        first = len(whole.channels)
        values[places, first : first + len(log.channels)] = log.values
        names = {name: f"{log.name}.{name}" for name in _names(whole)}
        channels = (replace(c, name=names.get(c.name, c.name)) for c in log.channels)
        texts = []
        for column in log.texts:
            codes = np.full(len(rows), -1)
            codes[places] = column.codes
            texts.append(TextColumn(names.get(column.name, column.name), column.labels, codes))
        whole = replace(whole, channels=(*whole.channels, *channels), texts=(*whole.texts, *texts))
    time = np.ascontiguousarray(rows.real)
    files = ", ".join(f"'{log.name}'" for log in group)
    notes = dict.fromkeys(note for log in group for note in log.notes)
    return replace(
        whole,
        values=values,
        time=time,
        sample_time=usual_step(time),
        notes=(*notes, f"{files} have different channels at the same times, and are one run."),
        start=earliest.start,
        clock_offset=earliest.clock_offset,
    )


def _completes(group: Sequence[Log], log: Log) -> bool:
    if any(own.time is None or own.clock_offset is None for own in (*group, log)):
        return False
    return all(_differ(own, log) for own in group) and any(_overlap(own, log) for own in group)


def _differ(one: Log, other: Log) -> bool:
    """Two tests that both count from zero overlap too, so only a calendar excuses a shared name."""
    mine, theirs = ({c.name.casefold() for c in log.channels} for log in (one, other))
    if one.start and other.start:
        return bool(mine - theirs and theirs - mine)
    return not mine & theirs


def _overlap(one: Log, other: Log) -> bool:
    mine = _on_clock_of(one, one)
    theirs = _on_clock_of(one, other)
    return bool(mine[0] <= theirs[-1] and theirs[0] <= mine[-1])


def _on_clock_of(reference: Log, log: Log) -> Array:
    assert log.time is not None and log.clock_offset is not None
    assert reference.clock_offset is not None
    # A double holds seconds since 1970 to a quarter of a microsecond.
    return log.time + round(log.clock_offset - reference.clock_offset, 6)


def _repeat_numbers(time: Array) -> Array:
    """How many earlier rows have the same stamp."""
    return np.asarray(np.arange(len(time)) - np.searchsorted(time, time), float)


def _names(log: Log) -> list[str]:
    return [*(channel.name for channel in log.channels), *(column.name for column in log.texts)]

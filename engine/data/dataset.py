"""A data set: raw runs of one plant, what each row is for, and how to prepare them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Literal

import numpy as np

from engine.base.arrays import Array, Frozen, Mask
from engine.base.durations import duration_text
from engine.base.errors import Problem
from engine.base.time_ticks import wall_seconds, wall_time
from engine.data.faults.options import Screening
from engine.data.log import Origin, TextColumn
from engine.data.sampling.resampling import Resample
from engine.data.sampling.steps import Step
from engine.data.signals import Channel, Role, actuators, columns

Use = Literal["training", "validation", "test", "excluded"]
SCORED_USES: tuple[Use, ...] = ("training", "validation", "test")
USES: tuple[Use, ...] = (*SCORED_USES, "excluded")


@dataclass(frozen=True)
class Span:
    start: int
    stop: int  # the first row after it
    use: Use


@dataclass(frozen=True, eq=False)
class Run(Frozen):
    name: str
    time: Array  # (rows,) seconds; never falls
    values: Array  # (rows, channels); NaN where nothing was logged
    spans: tuple[Span, ...]  # cover the rows exactly, in order
    notes: tuple[str, ...] = ()  # what the importer guessed
    origin: Origin = field(default_factory=Origin)
    joined: tuple[Origin, ...] = ()  # further files that gave it channels
    start: str = ""  # the first row's date and time in ISO form; empty without a calendar
    texts: tuple[TextColumn, ...] = ()
    kept: tuple[tuple[int, int], ...] = ()  # rows, start and stop, whose faults were put back
    ruled_out: Mask | None = None  # rows that a condition excludes, whatever their span says

    def marked(self, start: int, stop: int, use: Use) -> "Run":
        """The run with these rows given to `use`."""
        start = max(start, 0)
        stop = min(stop, len(self.time))
        if start >= stop:
            return self
        before = [replace(s, stop=min(s.stop, start)) for s in self.spans if s.start < start]
        after = [replace(s, start=max(s.start, stop)) for s in self.spans if s.stop > stop]
        return replace(self, spans=_merged([*before, Span(start, stop, use), *after]))

    def split(self, training: int, validation: int) -> "Run":
        """That many rows for training, then for validation, and the rest for testing."""
        whole = self.marked(0, len(self.time), "test").marked(0, training, "training")
        return whole.marked(training, training + validation, "validation")

    def with_boundary(self, index: int, row: int) -> "Run":
        """The run with the start of span `index` moved to `row`."""
        earlier, later = self.spans[index - 1 : index + 1]
        return self.marked(row, later.start, later.use).marked(later.start, row, earlier.use)

    def columns(self, wanted: list[int]) -> Array:
        """Always in row order: sums, and so models, would otherwise differ in their last bits."""
        everything = wanted == list(range(self.values.shape[1]))
        return np.ascontiguousarray(self.values if everything else self.values[:, wanted])

    def row_at(self, time: float) -> int:
        """The first row at or after `time`."""
        return int(np.searchsorted(self.time, time))

    def rows_for(self, use: Use) -> int:
        if self.ruled_out is not None:
            return int(np.count_nonzero(self.rows_with(use)))
        return sum(span.stop - span.start for span in self.spans if span.use == use)

    def rows_with(self, use: Use) -> Mask:
        """Whether each row has this use."""
        lengths = [span.stop - span.start for span in self.spans]
        marked: Mask = np.repeat([span.use == use for span in self.spans], lengths)
        if self.ruled_out is None:
            return marked
        return marked | self.ruled_out if use == "excluded" else marked & ~self.ruled_out

    def with_default_split(self) -> "Run":
        """The last quarter of the rows that are not excluded validates, and the rest trains."""
        used = np.flatnonzero(~self.rows_with("excluded"))
        border = int(np.append(used, len(self.time))[math.ceil(0.75 * len(used))])
        spans = []
        for span in self.spans:
            if span.use == "excluded":
                spans.append(span)
            else:
                spans.append(Span(span.start, min(span.stop, border), "training"))
                spans.append(Span(max(span.start, border), span.stop, "validation"))
        return replace(self, spans=_merged(spans))

    def keeping_split(self, changed: "Run") -> "Run":
        """This run with other rows excluded. A default split follows them; the user's own stays."""
        is_default = self.spans == self.with_default_split().spans
        return changed.with_default_split() if is_default else changed

    def moment(self, time: float) -> str:
        """One of its times in words: a date and a time of day if it has a calendar."""
        if self.start:
            return f"{wall_time(wall_seconds(self.start) + time - self.time[0]):%Y-%m-%d %H:%M:%S}"
        return f"{time:.6g} s" if abs(time) < 3600 else duration_text(time, 5)

    def keeps(self, start: int, stop: int) -> bool:
        """Whether a fault in these rows was put back."""
        return any(first < stop and start < end for first, end in self.kept)


def _merged(spans: Sequence[Span]) -> tuple[Span, ...]:
    """Without the empty ones, and with neighbours of one use made one."""
    filled = (span for span in spans if span.start < span.stop)
    alike = [list(group) for _, group in groupby(filled, lambda span: span.use)]
    return tuple(replace(group[0], stop=group[-1].stop) for group in alike)


@dataclass(frozen=True)
class Formula:
    """How a channel is calculated. Both go by the names in `DataSet.logged`."""

    channel: str
    text: str


@dataclass(frozen=True)
class Condition:
    """Excludes the rows in which it holds or, if it `selects`, all the others."""

    text: str
    selects: bool = False

    def __str__(self) -> str:
        return f"{'Only' if self.selects else 'Exclude'} where {self.text}"


@dataclass(frozen=True, eq=False)
class DataSet:
    name: str
    channels: tuple[Channel, ...]
    logged: tuple[Channel, ...]  # the same columns as the files name them, to read further logs
    runs: tuple[Run, ...]
    resample: Resample = field(default_factory=Resample)
    steps: tuple[Step, ...] = ()
    screening: Screening = field(default_factory=Screening)
    formulas: tuple[Formula, ...] = ()  # in the order in which they are calculated
    conditions: tuple[Condition, ...] = ()

    @property
    def used(self) -> list[int]:
        """The columns that a model is made of: actuators, disturbances, then outputs."""
        disturbances = columns(self.channels, "disturbance")
        return [*actuators(self.channels), *disturbances, *columns(self.channels, "output")]

    @property
    def offsets(self) -> list[float]:
        """What to add to each run's time to lay the runs end to end on one axis."""
        offsets = [0.0]
        for earlier, later in pairwise(self.runs):
            pause = 0.02 * (earlier.time[-1] - earlier.time[0])
            offsets.append(float(offsets[-1] + earlier.time[-1] + pause - later.time[0]))
        return offsets

    @property
    def starts(self) -> list[float]:
        """Where each run begins on that axis."""
        return [at + run.time[0] for at, run in zip(self.offsets, self.runs, strict=True)]

    def moment(self, time: float) -> str:
        """A time on that axis as its own run counts it, with the run's name if there are others."""
        index = sum(start <= time for start in self.starts[1:])
        run = self.runs[index]
        moment = run.moment(time - self.offsets[index])
        return f"{moment} of '{run.name}'" if len(self.runs) > 1 else moment

    def rows_for(self, use: Use) -> int:
        return sum(run.rows_for(use) for run in self.runs)

    def same_as(self, other: "DataSet") -> bool:
        """Whether all but the name is equal."""

        def outline(own: DataSet) -> object:
            runs = [(run.name, run.spans, run.origin, run.kept) for run in own.runs]
            preparation = own.resample, own.steps, own.screening, own.formulas, own.conditions
            return own.channels, own.logged, preparation, runs

        return outline(self) == outline(other) and all(
            mine is theirs or np.array_equal(mine, theirs, equal_nan=True)
            for one, two in zip(self.runs, other.runs, strict=True)
            for mine, theirs in ((one.time, two.time), (one.values, two.values))
        )

    def with_run(self, index: int, run: Run) -> "DataSet":
        return replace(self, runs=(*self.runs[:index], run, *self.runs[index + 1 :]))

    def with_channel(self, index: int, channel: Channel) -> "DataSet":
        others = [other.name for at, other in enumerate(self.channels) if at != index]
        if not channel.name.strip() or channel.name in others:
            raise Problem(f"A channel needs a name of its own, and '{channel.name}' is not one.")
        channels = (*self.channels[:index], channel, *self.channels[index + 1 :])
        return replace(self, channels=channels)

    def with_roles(
        self,
        inputs: Sequence[str],
        outputs: Sequence[str],
        disturbances: Sequence[str] = (),
        setpoints: Sequence[str] = (),
    ) -> "DataSet":
        """Give the named channels their roles, and put them first, in the order named."""
        named: dict[Role, Sequence[str]] = {
            "input": inputs,
            "disturbance": disturbances,
            "output": outputs,
            "setpoint": setpoints,
        }
        roles = [role for role, names in named.items() for _ in names]
        chosen = [find_channel(self.channels, name) for names in named.values() for name in names]
        for index in chosen:
            if chosen.count(index) > 1:
                raise Problem(f"Channel '{self.channels[index].name}' is named more than once.")
        order = chosen + [index for index in range(len(self.channels)) if index not in chosen]
        channels = [replace(self.channels[index], role="unused") for index in order]
        for place, role in enumerate(roles):
            channels[place] = replace(channels[place], role=role)
        runs = self.runs
        if order != sorted(order):
            runs = tuple(replace(run, values=run.values[:, order]) for run in runs)
        logged = tuple(self.logged[index] for index in order)
        return replace(self, channels=tuple(channels), logged=logged, runs=runs)

    def require_roles(self) -> None:
        for role in ("input", "output"):
            if not any(channel.role == role for channel in self.channels):
                raise Problem(f"No channel of '{self.name}' is marked as an {role}.")


def match_channel(channels: Sequence[Channel], name: str) -> int | None:
    """The column called `name`, with or without its unit, in any letter case if that is clear."""
    spellings = [(c.name, c.label, f"{c.name} ({c.unit})") for c in channels]
    for fold in (str, lambda text: "".join(text.split()).casefold()):
        found = [at for at, known in enumerate(spellings) if fold(name) in map(fold, known)]
        if len(found) == 1:
            return found[0]
    return None


def find_channel(channels: Sequence[Channel], name: str) -> int:
    if (index := match_channel(channels, name)) is None:
        names = ", ".join(channel.name for channel in channels[:40])
        raise Problem(f"There is no channel '{name}'. The channels are: {names}.")
    return index

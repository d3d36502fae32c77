"""A data set's signals, raw and prepared. A worker computes a `RunView`, so drawing is quick."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.base.arrays import Array, Mask, thinned
from engine.base.envelope import Envelope, intervals
from engine.base.progress import report
from engine.data.dataset import USES, DataSet, Run, Use
from engine.data.faults.finding import Fault
from engine.data.faults.outliers import LONGEST_SPIKE
from engine.data.formulas.binding import text_labels
from engine.data.log import TextColumn
from engine.data.preparation.preview import BeforeAndAfter
from engine.data.preparation.screening import faults_of, left_out, without_faults
from engine.data.roles import setpoint_columns, setpoint_values
from engine.data.sampling.resampling import held_through
from engine.data.signals import Channel, columns
from projects.figures.figure import TIME, Figure, Mark, Panel, Points, Spans, Trace
from projects.figures.palette import Colour
from projects.figures.timeline import Timeline

MOST_PLOTS = 8
USE_COLOURS: dict[Use, Colour] = {"training": 5, "validation": 4, "test": 2, "excluded": "muted"}
_ROLE_COLOURS: dict[str, Colour] = {"input": 1, "output": 0, "disturbance": 3}
_MOST_AXIS_NAMES = 6  # more plots are too low for them, and get legends
_MOST_STRIPS = 2
_MOST_LABELS = 12  # a column with more is a comment, not a mode
_MOST_MARKS = 10_000
_MOST_LARGE_MARKS = 50


@dataclass(frozen=True, eq=False)
class RunView:
    dataset: DataSet
    index: int
    plotted: list[int]  # the channels that get a plot
    setpoints: dict[int, int]  # by output; drawn in its plot
    envelopes: dict[int, Envelope]  # without what is left out
    strips: dict[str, dict[str, Array]]  # by text column and label, the intervals of time
    uses: dict[Use, Array]  # likewise
    faults: list[Fault]
    left_out: list[Fault]
    timeline: Timeline

    @property
    def run(self) -> Run:
        return self.dataset.runs[self.index]

    @property
    def marked(self) -> list[Fault]:
        """The faults that a click can put back or leave out."""
        screening = self.dataset.screening
        shown = (fault for fault in self.faults if fault.column in self.plotted)
        switched_on = [fault for fault in shown if getattr(screening, fault.kind)]
        return switched_on[thinned(len(switched_on), _MOST_MARKS)]

    def ends(self, fault: Fault) -> tuple[float, float]:
        """The times of a fault's first and last row."""
        return float(self.run.time[fault.start]), float(self.run.time[fault.stop - 1])


def view_run(
    dataset: DataSet, index: int, picked: Sequence[int], earlier: RunView | None
) -> RunView:
    """`picked` counts the channels and then the text columns. What is unchanged is reused."""
    run = dataset.runs[index]
    report("Plotting")
    faults = faults_of(run, dataset.channels)
    out = left_out(run, dataset.channels, dataset.screening)
    plotted = _plotted(dataset, [at for at in picked if at < len(dataset.channels)])
    pairs = zip(
        columns(dataset.channels, "output"), setpoint_columns(dataset.channels), strict=True
    )
    setpoints = {
        output: setpoint for output, setpoint in pairs if setpoint is not None and output in plotted
    }
    envelopes = {}
    if earlier and earlier.run.values is run.values and earlier.left_out == out:
        envelopes = earlier.envelopes if earlier.dataset.channels == dataset.channels else {}
    wanted = [*plotted, *setpoints.values()]
    values = run.values if set(wanted) <= set(envelopes) else without_faults(run.values, out)
    screened = replace(run, values=values)
    outputs = {setpoint: output for output, setpoint in setpoints.items()}
    fresh = {}
    for column in wanted:
        report("Plotting")
        shown = values[:, column]
        if column in outputs and column not in envelopes:
            shown = setpoint_values(screened, dataset.channels, column, outputs[column])
        fresh[column] = envelopes.get(column) or Envelope(run.time, shown)
    strips = {text.name: _bands(run, text) for text in _shown_texts(dataset, run, picked)}
    uses = {use: _intervals(run, run.rows_with(use)) for use in USES}
    timeline = Timeline(replace(dataset, runs=(run,)))
    return RunView(dataset, index, plotted, setpoints, fresh, strips, uses, faults, out, timeline)


def run_figure(view: RunView) -> Figure:
    """A panel for each channel, and a strip for each text column."""
    channels = view.dataset.channels
    uses = [
        Spans(spans, USE_COLOURS[use], 0.4 if use == "excluded" else 0.13, use)
        for use, spans in view.uses.items()
    ]
    crowded = len(view.plotted) > _MOST_AXIS_NAMES
    panels = []
    for column in view.plotted:
        shown = [view.setpoints[column], column] if column in view.setpoints else [column]
        named = crowded or len(shown) > 1
        traces = [
            Trace(view.envelopes[at], _colour(channels[at]), channels[at].name if named else "")
            for at in shown
        ]
        marks = [*uses, *traces, *_fault_marks(view, column)]
        axis_name = channels[column].unit if crowded else channels[column].label
        panels.append(Panel(TIME, axis_name, marks, height=4))
    for name, labels in view.strips.items():
        bands = [Spans(spans, at, 0.3, text) for at, (text, spans) in enumerate(labels.items())]
        panels.append(Panel(TIME, name, bands, height=0))
    missing = [channels[at].name for at in view.dataset.used if at not in view.plotted]
    note = f"Not plotted: {', '.join(missing)}." if missing else ""
    return Figure("The raw signals", panels, timeline=view.timeline, note=note)


def dataset_figure(dataset: DataSet) -> Figure:
    """The channels of all the runs, side by side."""
    timeline = Timeline(dataset)
    figures = []
    faulty = False
    for run, lane in zip(dataset.runs, timeline.lanes, strict=True):
        moved = replace(run, time=run.time + lane.shift) if lane.shift else run
        view = view_run(replace(dataset, runs=(moved,)), 0, (), None)
        figures.append(run_figure(replace(view, strips={})))
        faulty |= bool(view.marked)
    panels = [
        replace(alike[0], marks=[mark for panel in alike for mark in panel.marks])
        for alike in zip(*(figure.panels for figure in figures), strict=True)
    ]
    note = "A × marks a fault that is left out, and a dot one that was put back." if faulty else ""
    return replace(
        figures[0], panels=panels, timeline=timeline, note=f"{figures[0].note} {note}".strip()
    )


def prepared_figure(result: BeforeAndAfter, timeline: Timeline) -> Figure:
    """Each signal before and after its preparation."""
    panels: list[Panel] = []
    for channel, before, after in result.signals:
        traces = [Trace(before, "faded", "Raw"), Trace(after, _colour(channel), "Prepared")]
        panels.append(Panel(TIME, channel.label, traces, legend=not panels))
    return Figure("The prepared signals", panels, timeline=timeline)


def _colour(channel: Channel) -> Colour:
    return _ROLE_COLOURS.get(channel.role, "muted")


def _fault_marks(view: RunView, column: int) -> Iterator[Mark]:
    """A mark sits on the trace, since the fault's own value may lie far off the scale."""
    envelope = view.envelopes[column]
    out = set(view.left_out)
    marked = [fault for fault in view.marked if column == fault.column]
    size = 12 if len(marked) <= _MOST_LARGE_MARKS else 4
    for is_out in (True, False):
        faults = [fault for fault in marked if (fault in out) == is_out]
        if faults:
            spans = np.array([view.ends(fault) for fault in faults])
            x = spans.mean(axis=1)
            y = np.interp(x, envelope.x, envelope.y)
            yield Points(x, y, "warning", size=size, symbol="x" if is_out else "o", is_data=False)
            long = [fault.stop - fault.start > LONGEST_SPIKE for fault in faults]
            yield Spans(spans[long], "warning", 0.2)


def _plotted(dataset: DataSet, picked: Sequence[int]) -> list[int]:
    wanted = [*picked, *columns(dataset.channels, "output"), *dataset.used]
    if len(dataset.used) < 2:
        wanted += range(len(dataset.channels))
    return sorted(list(dict.fromkeys(wanted))[:MOST_PLOTS])


def _shown_texts(dataset: DataSet, run: Run, picked: Sequence[int]) -> list[TextColumn]:
    """The picked text columns, and then those that look like a mode that changes."""
    places = enumerate(text_labels(dataset), len(dataset.channels))
    names = [name for place, name in places if place in picked]
    chosen = [text for text in run.texts if text.name in names]
    modes = [text for text in run.texts if 1 < len(text.labels) <= _MOST_LABELS]
    return list(dict.fromkeys([*chosen, *modes]))[:_MOST_STRIPS]


def _bands(run: Run, column: TextColumn) -> dict[str, Array]:
    """Of the most frequent labels."""
    codes = held_through(np.where(column.codes < 0, np.nan, column.codes))
    counts = np.bincount(column.codes[column.codes >= 0], minlength=len(column.labels))
    frequent = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LABELS])
    return {column.labels[code]: _intervals(run, codes == code) for code in frequent}


def _intervals(run: Run, rows: Mask) -> Array:
    return intervals(run.time, rows).clip(run.time[0], run.time[-1])

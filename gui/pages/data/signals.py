"""The raw signals of one run, on which ranges are dragged."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QPushButton, QSizePolicy, QWidget

from engine.data.advice.stretches import ExcitedStretch
from engine.data.dataset import USES, DataSet, Run, Use
from gui import theme
from gui.jobs import Jobs, Query
from gui.pages.data.editing import Edit
from gui.pages.data.faults import FaultBar
from gui.pages.data.stretches import StretchOffer
from gui.widgets.controls import button, label, lay_out, row
from gui.widgets.plots.grid import PlotGrid
from gui.widgets.plots.items import Shading
from gui.widgets.plots.plot import Plot, View
from projects.figures.figure import Rule, Spans
from projects.figures.signals import USE_COLOURS, RunView, run_figure, view_run

_MOST_HANDLES = 8
_CLICK_REACH = 7  # pixels


class SignalsView(QWidget):
    def __init__(self, jobs: Jobs, edit: Edit, failed: Callable[[str], None]) -> None:
        super().__init__()
        self._edit = edit
        self._query = Query(jobs, failed, self._blank)
        self.grid = PlotGrid(stacked=True)
        self.faults = FaultBar(edit)
        self.stretches = StretchOffer(jobs, edit)
        self.view: RunView | None = None  # what the plots show
        self._sweeps: list[Shading] = []
        self._offers: list[Shading] = []
        self.handles: list[Any] = []  # of the top channel's plot, from left to right
        self.tools: dict[Use | None, QPushButton] = {
            None: button("Pan", "Drag to move the view", self._arm)
        }
        for use in USES:
            tip = f"Drag over a plot to mark those rows as {use}"
            self.tools[use] = button(use.capitalize(), tip, self._arm)
        group = QButtonGroup(self)
        for tool in self.tools.values():
            tool.setCheckable(True)
            group.addButton(tool)
        self.tools[None].setChecked(True)
        self._hint = label(role="muted")
        self._hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        for tool in (*self.tools.values(), self.stretches.toggle):
            tool.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        tools = row(*self.tools.values(), self._hint, self.stretches.toggle)
        lay_out(self, tools, self.faults, (self.grid, 1), self.grid.note, self.stretches)
        self.grid.swept.connect(self._swept)
        self.grid.clicked_at.connect(self._clicked)
        self.stretches.changed.connect(self._shade_offers)
        self.stretches.chosen.connect(self._zoom_to)

    def show_run(self, dataset: DataSet, index: int, picked: list[int]) -> None:
        self._wanted = dataset.runs[index]
        work = partial(view_run, dataset, index, picked, self.view)
        self._query.ask((dataset, index, picked, theme.current()), work, self._show)
        self.stretches.show_dataset(dataset)

    @property
    def _is_current(self) -> bool:
        """False while the plots still show another run."""
        return self.view is not None and self.view.run.time is self._wanted.time

    def _blank(self) -> None:
        if not self._is_current:
            self.view = None
            self.grid.draw(None)
            self.faults.hide()

    def _show(self, view: RunView) -> None:
        same_run = self._is_current
        self.view = view
        self._draw(view, "keep" if same_run else "fit")
        self.faults.show_view(view)

    def _draw(self, view: RunView, zoom: View = "keep") -> None:
        plots = self.grid.draw(run_figure(view), zoom)[: len(view.plotted)]
        if missing := self.grid.note.text():
            self.grid.note.setText(f"{missing} Select a channel to see it.")
        self.grid.note.setVisible(bool(missing))
        self._sweeps = [plot.add(Spans([], "accent", 0.3)) for plot in plots]
        self._offers = [plot.add(Spans([], "accent", 0.25)) for plot in plots]
        handles = [self._add_handles(plot, view.run) for plot in plots]
        self.handles = handles[0] if handles else []
        for use, colour in USE_COLOURS.items():
            self.tools[use].setIcon(theme.icon("square-rounded", theme.current().code(colour)))
        self._shade_offers()
        self._arm()

    def _add_handles(self, plot: Plot, run: Run) -> list[Any]:
        """Among many ranges, only the borders between two that are used get one."""
        borders = dict(enumerate((span.start for span in run.spans[1:]), 1))
        if len(borders) > _MOST_HANDLES:
            used = [span.use != "excluded" for span in run.spans]
            borders = {at: start for at, start in borders.items() if used[at - 1] and used[at]}
        if not run.rows_for("test"):
            borders[len(run.spans)] = len(run.time)  # a test range is pulled in from the right edge
        handles = []
        for number, at in list(borders.items())[:_MOST_HANDLES]:
            handle = plot.add(Rule("text", x=float(run.time[min(at, len(run.time) - 1)])))
            handle.setMovable(True)
            handle.setBounds((run.time[0], run.time[-1]))
            handle.setHoverPen(pg.mkPen(theme.current().accent, width=3))
            handle.addMarker("<|>", 0.96, 7)
            handle.setCursor(Qt.CursorShape.SplitHCursor)
            handle.sigDragged.connect(partial(self._dragging, plot))
            handle.sigPositionChangeFinished.connect(partial(self._dragged, plot, number))
            handles.append(handle)
        return handles

    def _shade_offers(self) -> None:
        if self.view:
            time = self.view.run.time
            shown = [
                s for s in self.stretches.found if s.run == self.view.index and s.stop <= len(time)
            ]
            for shading in self._offers:
                shading.move_to(
                    [(time[stretch.start], time[stretch.stop - 1]) for stretch in shown]
                )

    def _zoom_to(self, stretch: ExcitedStretch) -> None:
        if self.view and stretch.run == self.view.index:
            ends = self.view.run.time[[stretch.start, stretch.stop - 1]]
            self.grid.plots[0].box.setXRange(*ends, padding=0.3)

    @property
    def _use(self) -> Use | None:
        return next(use for use, tool in self.tools.items() if tool.isChecked())

    def _arm(self) -> None:
        for plot in self.grid.plots:
            plot.box.sweeping = self._use is not None
        self._hint.setText(
            "Drag over the rows to mark" if self._use else "Drag a line to move a split"
        )

    def _row(self, plot: Plot, time: float) -> int:
        """The roundest row number within a pixel or two, so that 2200 can be hit by hand."""
        run = self._wanted
        reach = 2 * plot.box.viewPixelSize()[0]
        if time + reach >= run.time[-1]:
            return len(run.time)
        low = run.row_at(time - reach)
        high = run.row_at(time + reach)
        steps = (m * 10**e for e in range(int(math.log10(high + 1)), -1, -1) for m in (5, 1))
        return int(next(high // step * step for step in steps if high // step * step >= low))

    def _clicked(self, time: float) -> None:
        if not (self.view and self._is_current):
            return
        distances = {}
        for fault in self.view.marked:
            start, end = self.view.ends(fault)
            distances[fault] = abs(time - (start + end) / 2)
        nearest = min(distances, key=distances.__getitem__, default=None)
        if (
            nearest
            and distances[nearest] <= _CLICK_REACH * self.grid.plots[0].box.viewPixelSize()[0]
        ):
            self.faults.toggle(nearest)

    def _dragging(self, plot: Plot, handle: Any) -> None:
        self._hint.setText(f"Split after row {self._row(plot, handle.value()):,}")

    def _dragged(self, plot: Plot, number: int, handle: Any) -> None:
        run = self._wanted
        at = self._row(plot, handle.value())
        if self.view and self.view.run.spans != run.spans:
            return  # the handle is one of the ranges before the last edit
        if number < len(run.spans):
            self._change("move split", run.with_boundary(number, at))
        else:
            self._change("mark test range", run.marked(at, len(run.time), "test"))

    def _swept(self, start: float, end: float, finished: bool) -> None:
        first, stop = (self._row(self.grid.plots[0], time) for time in (start, end))
        self._hint.setText(f"Rows {first + 1:,} to {stop:,}")
        for sweep in self._sweeps:
            sweep.move_to([start, end])
        if finished and self._use:
            self._change("mark range", self._wanted.marked(first, stop, self._use))

    def _change(self, label: str, run: Run) -> None:
        if not (self.view and self._is_current):
            return
        if run.spans == self._wanted.spans:
            self._draw(self.view)
        else:
            self._edit(label, partial(DataSet.with_run, index=self.view.index, run=run))

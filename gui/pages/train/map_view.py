"""The operating map: the data, the regions and the prototypes over two physical signals.

In training it shows the prototypes as they move. Of a finished model it also shows the local
dynamics, and beside the map each region's response and figures.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QSlider, QWidget

from engine.analysis.operating_map import Axis, MapRegion, OperatingMap, Tiles, inside_box
from engine.base.arrays import Array, Mask, thinned
from engine.training.live import VIEW_ROWS, LiveView
from engine.training.recipe import Recipe
from gui import theme
from gui.jobs import Jobs, Query
from gui.pages.train.region_editor import RegionEditor
from gui.widgets.controls import Choice, button, caption, column, label, lay_out, row
from gui.widgets.plots.grid import PlotGrid
from gui.widgets.plots.plot import Plot, View
from gui.widgets.table import TableView
from projects.figures import operating_map as figures
from projects.figures.figure import Line, Mark, Panel, Points
from projects.figures.palette import Colour

_FRAME_MS = 50
_NO_EDGES = np.empty((0, 2), np.int64)
_TABLE_TIP = (
    "Gain, lag and dead time of each region's step response. Select a region to see that beside "
    "the others', and in the record above when it is active."
)


@dataclass(frozen=True, eq=False)
class _Layout:
    """What a pair of axes decides."""

    axes: tuple[Axis, Axis]
    regions: list[MapRegion]
    tiles: Tiles
    sentence: str


class MapView(QWidget):
    """Call `show_view`, and for a finished model `show_dynamics`. The page places `details`."""

    region_chosen = Signal()

    def __init__(self, jobs: Jobs, refit: Callable[[Recipe], None]) -> None:
        super().__init__()
        self._view: LiveView | None = None
        self.dynamics: OperatingMap | None = None
        self._own_regions = False
        self._layout: _Layout | None = None
        self._test: Array | None = None
        self._colour: Colour = 0
        self._colours: list[Colour] = []  # of the regions
        self._ground: tuple[object, Panel] = None, Panel()
        self.epochs = 0  # that the playback spans; 0 if it is of another kind of training
        self.plot = Plot()
        self.sentence = label()
        self._query = Query(jobs, self.sentence.setText)
        self.across = Choice("The signal on the horizontal axis")
        self.up = Choice("The signal on the vertical axis")
        self.colouring = Choice(
            "The whole model's gain or lag, its free-run RMSE, or the share of the samples nearby",
            ((name, key) for key, name in figures.COLOURINGS.items()),
        )
        self.colouring.fit_to_items()
        self.frame = QSlider(Qt.Orientation.Horizontal)
        self.frame.setToolTip("Step through the training")
        self.stage = caption("", "muted")
        self.replay = button("", "Play the training back", self.play, "replay")
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)
        self._playback = row(self.replay, (self.frame, 1), self.stage)
        self.editor = RegionEditor(self.plot, refit)
        axes = row((self.across, 1), (self.up, 1), self.colouring, self.editor.toggle)
        lay_out(self, (self.plot, 1), axes, self._playback, self.editor)
        self.responses = PlotGrid(stacked=True)
        self.kind = Choice("How to show the regions' responses", (("Step", False), ("Bode", True)))
        self.kind.fit_to_items()
        self.whose = label(role="muted")
        self.table = TableView(_TABLE_TIP, digits=2)
        self.details = column((self.responses, 1), row((self.whose, 1), self.kind), self.table)
        for choice in (self.across, self.up):
            choice.chosen.connect(self._arrange)
        self.colouring.chosen.connect(self._draw)
        self.frame.valueChanged.connect(self._draw)
        self.editor.changed.connect(self._draw)
        self.kind.chosen.connect(self._draw_responses)
        self.plot.point_clicked.connect(self.table.choose_row)
        self.plot.box.clicked_on.connect(self._pick)
        self.table.row_chosen.connect(self._choose)

    def show_view(self, view: LiveView, colour: Colour) -> None:
        """Of a model in training."""
        self._start(view, colour, None)
        columns = dict.fromkeys(at for at in view.columns if at >= 0)
        axes = [(view.labels[view.place_of(at)], Axis(at)) for at in columns]
        fresh = self.across.count() != len(axes) or self.across.value == self.up.value
        self.across.offer(axes, axes[0][1] if fresh else None)
        self.up.offer(axes, Axis(view.columns[-1]) if fresh else None)
        self._draw()

    def show_dynamics(
        self,
        view: LiveView,
        colour: Colour,
        dynamics: OperatingMap,
        axes: tuple[Axis, Axis],
        own: bool,
    ) -> None:
        """Of a finished model. With `own`, its regions are the prototypes in the `view`."""
        self._own_regions = own
        self._start(view, colour, dynamics)
        offered = [(dynamics.label(axis), axis) for axis in dynamics.axes]
        self.across.offer(offered, axes[0])
        self.up.offer(offered, axes[1])
        self.plot.draw(Panel())
        self._arrange()

    def show_test(self, run: Array | None) -> None:
        """Where a planned test is expected to go."""
        self._test = run
        self._draw()

    def active_rows(self, values: Array) -> Mask:
        """Which rows of the model's channels lie in the chosen region."""
        chosen = self.table.chosen_row
        if not (self.dynamics and self._layout) or chosen < 0:
            return np.zeros(len(values), bool)
        box = self._layout.regions[chosen].box
        if box is None:
            return np.asarray(self.dynamics.model.regions(self.dynamics.index, values) == chosen)
        return inside_box(self.dynamics.coordinates(values, self._layout.axes), box)

    def play(self) -> None:
        """The training, from its start."""
        if self.frame.maximum() > 1:
            self.frame.setValue(0)
            self._timer.start()

    def _start(self, view: LiveView, colour: Colour, dynamics: OperatingMap | None) -> None:
        self._timer.stop()
        self._query.forget()
        self._view = self._layout = None
        self._colour = colour
        self.dynamics = dynamics
        moving = dynamics and self._own_regions and view.codebook
        self.frame.setMaximum(len(moving.trail) - 1 if moving else 0)
        self.frame.setValue(self.frame.maximum())
        self._playback.setVisible(self.frame.maximum() > 1)
        self.colouring.setVisible(bool(dynamics))
        self.editor.offer(None, 0)
        self.table.show_table(None)
        self._view = view

    def _advance(self) -> None:
        self.frame.setValue(self.frame.value() + 1)
        if self.frame.value() == self.frame.maximum():
            self._timer.stop()

    def _arrange(self) -> None:
        dynamics = self.dynamics
        axes = self.across.value, self.up.value
        if dynamics:
            work = partial(_arranged, dynamics, axes, self._own_regions)
            self._query.ask((dynamics, axes), work, self._show_layout)
        else:
            self._draw()

    def _show_layout(self, layout: _Layout) -> None:
        dynamics = self.dynamics
        if not dynamics:
            return
        self._layout = None
        regions = layout.regions
        self._colours = figures.region_colours(len(regions), self._colour)
        self.sentence.setText(layout.sentence)
        self.table.show_table(
            figures.region_table(dynamics, regions), list(map(theme.current().code, self._colours))
        )
        self.table.fit_rows(5 if len(regions) <= figures.MOST_NAMED else 2)
        across = layout.axes[0]
        self.editor.offer(None if across.rate else dynamics.model, across.column)
        self._layout = layout
        self._choose()

    def _choose(self) -> None:
        self._draw()
        self._draw_responses()
        chosen = self.table.chosen_row
        text = "The whole model's response in each region"
        if self._layout and chosen >= 0:
            share = self._layout.regions[chosen].samples.mean()
            text = f"The whole model's response. Active {share:.0%} of the time"
        self.whose.setText(text)
        self.region_chosen.emit()

    def _pick(self, x: float, y: float) -> None:
        """A click anywhere on the map chooses the region of the nearest sample."""
        if self.dynamics and self._layout and not self.editor.plan:
            points = self.dynamics.points(self._layout.axes)
            away = (points - [x, y]) / (np.ptp(points, axis=0) + 1e-300)
            nearest = (away**2).sum(axis=1).argmin()
            self.table.choose_row(
                int(np.argmax([own.samples[nearest] for own in self._layout.regions]))
            )

    def _draw_responses(self) -> None:
        if self.dynamics and self._layout:
            shown = self._layout.regions, self._colours, self.table.chosen_row, self.kind.value
            self.responses.draw(figures.response_figure(self.dynamics, *shown))

    def _draw(self) -> None:
        view = self._view
        if not view or (self.dynamics and not self._layout):
            return
        key = self._layout or (self.across.value, self.up.value, view.cloud.tobytes())
        shown: View = "keep" if (key, self.colouring.value) == self._ground[0] else "fit"
        if shown == "fit":
            self._ground = (key, self.colouring.value), self._ground_panel(view)
        self.plot.draw(self._ground[1].with_marks(*self._marks(view)), shown)
        self.editor.draw()
        share = self.frame.value() / max(self.frame.maximum(), 1)
        epoch = f"Epoch {round(share * self.epochs, 1):g} of {self.epochs}"
        self.stage.setText(epoch if self.epochs else f"{share:.0%} of the training")

    def _ground_panel(self, view: LiveView) -> Panel:
        """The data, and beneath it the local dynamics."""
        dynamics = self.dynamics
        if not (dynamics and self._layout):
            cloud = (view.along(view.cloud, own.value.column) for own in (self.across, self.up))
            data = Points(next(cloud), next(cloud), "faded", size=3)
            return Panel(self.across.currentText(), self.up.currentText(), [data])
        points = dynamics.points(self._layout.axes)
        x, y = points[thinned(len(points), VIEW_ROWS)].T
        marks = figures.tile_marks(self._layout.tiles, self.colouring.value, dynamics.integrates)
        marks.append(Points(x, y, "surface", size=2, opacity=0.55))
        marks.append(figures.border_line(self._layout.regions, points))
        across, up = map(dynamics.label, self._layout.axes)
        return Panel(across, up, marks)

    def _marks(self, view: LiveView) -> list[Mark]:
        """The prototypes, or the middles of the regions; and any planned test."""
        dynamics = self.dynamics
        layout = self._layout
        axes = layout.axes if layout else (self.across.value, self.up.value)
        codebook = view.codebook
        placed = all(not axis.rate and axis.column in view.columns for axis in axes)
        if codebook and placed and (self._own_regions or not dynamics):
            last = self.frame.value() == self.frame.maximum()
            prototypes = codebook.prototypes if last else codebook.trail[self.frame.value()]
            places = np.column_stack([view.along(prototypes, axis.column) for axis in axes])
            edges = codebook.edges
        elif dynamics and layout:
            points = dynamics.points(axes)
            middles = [
                np.median(points[own.samples], axis=0) if own.samples.any() else [np.nan] * 2
                for own in layout.regions
            ]
            places, edges = np.array(middles), _NO_EDGES
        else:
            return []
        if not (dynamics and layout):
            return figures.region_marks(places, edges, [self._colour] * len(places))
        marks: list[Mark] = []
        if self._test is not None:
            x, y = dynamics.coordinates(self._test, axes, smooth=False)[
                thinned(len(self._test), 2 * VIEW_ROWS)
            ].T
            marks.append(Line(x, y, "amber", "Next test", smooth=False))
        tips = [] if self.editor.plan else [own.where for own in layout.regions]
        return marks + figures.region_marks(
            places, edges, self._colours, tips, self.table.chosen_row
        )


def _arranged(dynamics: OperatingMap, axes: tuple[Axis, Axis], own: bool) -> _Layout:
    regions = dynamics.regions(axes, own)
    # Each of many regions holds only a few responses, which scatter.
    broad = regions if len(regions) <= figures.MOST_NAMED else dynamics.regions(axes, False)
    return _Layout(axes, regions, dynamics.tiles(axes), figures.map_sentence(dynamics, broad))

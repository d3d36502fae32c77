"""Measured against estimated, with the residual, the active region and the inputs beneath."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtWidgets import QHeaderView, QVBoxLayout, QWidget

from engine.arrays import Array
from engine.data.signals import Channel
from engine.envelope import Envelope, intervals
from engine.tables import Table
from engine.validation.assessment import Assessment
from gui import theme
from gui.widgets.controls import label
from gui.widgets.plots.grid import PlotGrid
from gui.widgets.table import TableView
from projects.document import SavedModel

_MOST_DRIVERS = 4


@dataclass(frozen=True, eq=False)
class Curves:
    measured: Envelope
    estimated: Envelope
    linear: Envelope
    residual: Envelope
    region: Envelope
    drivers: list[tuple[Channel, Envelope]]
    outside: Array


def curves_of(saved: SavedModel, index: int, found: Assessment) -> Curves:
    """Runs on a worker."""
    response, model = found.response, saved.model

    def over_time(values: Array) -> Envelope:
        return Envelope(response.time, values)

    return Curves(
        over_time(response.values[:, model.targets[index]]),
        over_time(response.estimates[:, index]),
        over_time(found.baseline.estimates[:, index]),
        over_time(found.residuals),
        over_time(np.where(np.isfinite(found.residuals), found.regions + 1.0, np.nan)),
        [
            (saved.channels[c], over_time(response.values[:, c]))
            for c in model.drivers[:_MOST_DRIVERS]
        ],
        intervals(response.time, found.outside),
    )


class ResponseView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._found: Assessment | None = None
        self._extent: object = None
        self.highlights: list[Any] = []
        self.grid, self.note = PlotGrid(True, 3 + _MOST_DRIVERS), label(role="muted")
        self.region_table = TableView(
            "Select a region to see when it is active, or click the plot."
        )
        self.region_table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.region_table.row_chosen.connect(self._highlight)
        self.grid.clicked_at.connect(self._pick)
        layout = QVBoxLayout(self)
        layout.addWidget(self.grid, 1)
        layout.addWidget(self.note)

    def clear(self) -> None:
        self._found = None
        self.grid.arrange(0)
        self.note.clear()
        self.region_table.show_table(Table("", (), ()))

    def show_curves(
        self, saved: SavedModel, channel: Channel, found: Assessment, curves: Curves
    ) -> None:
        self._found, colours, colour = found, theme.current(), theme.series(saved.colour)
        strips = [("Residual", curves.residual, colour)]
        if len(found.region_table.rows) > 1:
            strips.append(("Region", curves.region, colours.muted))
        strips += [(own.label, envelope, colours.muted) for own, envelope in curves.drivers]
        main, *others = plots = self.grid.arrange(1 + len(strips), heights=[10, *[3] * len(strips)])
        main.begin_stacked(channel.label, False)
        main.trace(curves.linear, colours.faded, "Linear")
        main.trace(curves.measured, colours.text, "Measured")
        main.trace(curves.estimated, colour, saved.name)
        main.shade(curves.outside, colours.warning, 0.2)
        for plot, (name, envelope, shade) in zip(others, strips, strict=True):
            plot.begin_stacked(name, plot is others[-1])
            plot.trace(envelope, shade)
        self.highlights = [plot.shade([], colours.accent, 0.22) for plot in plots]
        if self._extent != (extent := (channel, curves.measured.bounds)):
            self._extent = extent
            for plot in plots:
                plot.fit()
        main.keep_in_view(curves.measured)
        share = 100 * found.outside.sum() / found.response.scored.sum()
        self.note.setText(
            f"Amber: beyond what the training data covered ({share:.3g}% of the samples)."
            if share
            else "The model stays within the region that the training data covered."
        )
        self._highlight(self.region_table.chosen_row)

    def _highlight(self, region: int) -> None:
        if found := self._found:
            spans = intervals(
                found.response.time, (found.regions == region) & found.response.scored
            )
            for shading in self.highlights:
                shading.intervals = spans
                shading.update()

    def _pick(self, time: float) -> None:
        if found := self._found:
            row = min(int(np.searchsorted(found.response.time, time)), len(found.regions) - 1)
            self.region_table.choose_row(int(found.regions[row]))

"""Measured against estimated, with the residual, the active region and the inputs beneath."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.analysis.description.regions import Region, region_table
from engine.analysis.validation.assessment import Assessment
from engine.analysis.validation.response import Response
from engine.base.arrays import Array
from engine.base.envelope import Envelope, intervals
from engine.data.signals import Channel
from gui import theme
from gui.widgets.controls import label
from gui.widgets.plots.grid import PlotGrid
from gui.widgets.plots.items import Shading
from gui.widgets.plots.timeline import Timeline
from gui.widgets.table import TableView
from projects.document import SavedModel

_MOST_DRIVERS = 4
_MOST_SPELT_OUT = 4
_ONLY_IN_WORDS = (2, 5)  # the region table's lag and place, for which the panel is too narrow


@dataclass(frozen=True, eq=False)
class Curves:
    timeline: Timeline
    places: Array  # of the rows, on the timeline
    measured: Envelope
    estimated: Envelope
    linear: Envelope
    residual: Envelope
    region: Envelope
    drivers: list[tuple[Channel, Envelope]]
    outside: Array


def scored_estimates(response: Response, index: int) -> Array:
    """Without the samples that a model starts from, which would pass for a perfect fit."""
    return np.where(response.scored, response.estimates[:, index], np.nan)


def curves_of(saved: SavedModel, index: int, found: Assessment, timeline: Timeline) -> Curves:
    """Runs on a worker."""
    response, model = found.response, saved.model
    places = timeline.place(response.time)

    def over_time(values: Array) -> Envelope:
        return Envelope(places, values)

    return Curves(
        timeline,
        places,
        over_time(response.values[:, model.targets[index]]),
        over_time(scored_estimates(response, index)),
        over_time(scored_estimates(found.baseline, index)),
        over_time(found.residuals),
        over_time(np.where(np.isfinite(found.residuals), found.regions + 1.0, np.nan)),
        [
            (saved.channels[c], over_time(response.values[:, c]))
            for c in model.drivers[:_MOST_DRIVERS]
        ],
        intervals(places, found.outside),
    )


class ResponseView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._found: Assessment | None = None
        self._places: Array = np.empty(0)
        self._extent: object = None
        self.highlights: list[Shading] = []
        self.grid, self.note = PlotGrid(time_axis=True), label(role="muted")
        self.region_table = TableView(
            "The gain is the model's at rest at the region's usual level, and is missing if it "
            "does not rest there. Select a region to see when it is active, or click the plot.",
            digits=3,
        )
        self.meanings = label()
        self._regions: list[Region] = []
        self.region_table.row_chosen.connect(self._highlight)
        self.region_table.row_chosen.connect(self._explain)
        self.grid.clicked_at.connect(self._pick)
        layout = QVBoxLayout(self)
        layout.addWidget(self.grid, 1)
        layout.addWidget(self.note)

    def clear(self) -> None:
        self._found = None
        self.grid.arrange(0)
        self.note.clear()
        self.meanings.clear()
        self.region_table.show_table(None)

    def show_regions(self, regions: list[Region], found: Assessment) -> None:
        """The table is hidden for a model that has only one."""
        self._regions = regions
        self.region_table.show_table(region_table(regions, found.region_table))
        for column in _ONLY_IN_WORDS:
            self.region_table.hideColumn(column)
        self.region_table.setVisible(bool(regions))
        self.region_table.setMaximumHeight(self.region_table.height_of(len(regions)))
        self._explain(-1)

    def show_curves(
        self, saved: SavedModel, channel: Channel, found: Assessment, curves: Curves
    ) -> None:
        self._found, self._places = found, curves.places
        colours, colour = theme.current(), theme.series(saved.colour)
        strips = [("Residual", curves.residual, colour)]
        if len(found.region_table.rows) > 1:
            strips.append(("Region", curves.region, colours.muted))
        strips += [(own.label, envelope, colours.muted) for own, envelope in curves.drivers]
        main, *others = plots = self.grid.arrange(1 + len(strips), heights=[10, *[3] * len(strips)])
        main.begin_stacked(channel.label, False)
        if not found.is_baseline:
            main.trace(curves.linear, colours.faded, "Linear")
        main.trace(curves.measured, colours.text, "Measured")
        main.trace(curves.estimated, colour, "Model")
        main.shade(curves.outside, colours.amber, 0.2)
        for plot, (name, envelope, shade) in zip(others, strips, strict=True):
            plot.begin_stacked(name, plot is others[-1], "y" if envelope is curves.region else "")
            plot.trace(envelope, shade)
        self.grid.mark_runs(curves.timeline)
        self.highlights = [plot.shade([], colours.accent, 0.22) for plot in plots]
        if self._extent != (extent := (channel, curves.measured.bounds)):
            self._extent = extent
            for plot in plots:
                plot.fit()
        main.keep_in_view(curves.measured)
        for plot, (_, envelope, _) in zip(others, strips, strict=True):
            if envelope is curves.region:
                plot.box.setYRange(0.5, len(found.region_table.rows) + 0.5, padding=0)
            elif envelope is not curves.residual:
                plot.box.enableAutoRange(y=True)
        share = 100 * found.outside.sum() / found.response.scored.sum()
        coverage = (
            f"Amber: beyond what the training data covered ({share:.3g}% of the samples)."
            if share
            else "The model stays within the region that the training data covered."
        )
        self.note.setText(f"{coverage} A model starts from the first measured samples.")
        self._highlight(self.region_table.chosen_row)

    def _highlight(self, region: int) -> None:
        if found := self._found:
            spans = intervals(self._places, (found.regions == region) & found.response.scored)
            for shading in self.highlights:
                shading.move_to(spans)

    def _explain(self, chosen: int) -> None:
        """The chosen region in words, and where the others lie if they are few."""
        few = len(self._regions) <= _MOST_SPELT_OUT
        lines = (
            f"{at + 1}. {region if at == chosen else region.where}"
            for at, region in enumerate(self._regions)
            if few or at == chosen
        )
        self.meanings.setText("\n".join(lines))
        self.meanings.setVisible(bool(self.meanings.text()))

    def _pick(self, time: float) -> None:
        found = self._found
        if found and self.region_table.table.rows:
            row = min(int(np.searchsorted(self._places, time)), len(found.regions) - 1)
            self.region_table.choose_row(int(found.regions[row]))

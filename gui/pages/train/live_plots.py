"""Everything that moves while a model trains. A plot shows only if the method feeds it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout, QWidget

from engine.base.arrays import Array
from engine.training.live import Candidate, LiveView
from gui import theme
from gui.pages.train.map_view import MapView
from gui.widgets.controls import Choice, caption, column, label, row
from gui.widgets.plots.plot import Plot

_SCHEDULE = ("Rate", "Radius")
_LIKELIHOOD = ("Log-likelihood",)
_MOST_EXPERTS = 12
_SPELLS = 100
_PLACE = "Place in the {} data [%]"


class LivePlots(QWidget):
    """Draws a `LiveView`."""

    candidate_clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.view: LiveView | None = None
        self.map = MapView()
        self.response = Plot()
        self.residuals = Plot()
        self.convergence = Plot()
        self.schedule = Plot()
        self.units = Plot()
        self.shares = Plot()
        self.candidates = Plot()
        self.singular_values = Plot()
        self.per_unit = Choice("What to show for each unit", (("Hits", 0), ("U-matrix", 1)))
        self.per_unit.fit_to_items()
        self._units_box = column(self.units, row(caption("For each unit"), self.per_unit, None))
        self._left = QVBoxLayout()
        self._right = QVBoxLayout()
        for widget, share in (
            (self.response, 4),
            (self.map, 6),
            (self.shares, 3),
            (self.residuals, 3),
        ):
            self._left.addWidget(widget, share)
        for small in (
            self.candidates,
            self.singular_values,
            self.convergence,
            self.schedule,
            self._units_box,
        ):
            self._right.addWidget(small, 1)
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addLayout(self._left, 3)
        self._layout.addLayout(self._right, 2)
        self.per_unit.chosen.connect(lambda: self.view and self._draw_units(self.view))
        self._waiting = label("The plots appear in a moment.", "empty")
        self._waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._left.addWidget(self._waiting)
        self._colour = ""
        self.blank()

    def blank(self) -> None:
        """Show nothing of the model before."""
        for box in (self._left, self._right):
            for at in range(box.count()):
                item = box.itemAt(at)
                widget = item.widget() if item else None
                if widget:
                    widget.setVisible(widget is self._waiting)
        self._layout.setStretch(1, 0)
        self.view = None

    def show_view(self, view: LiveView, colour: str, finished: bool = False) -> None:
        if finished or not self.view:  # a zoom belongs to the model before
            for plot in self.findChildren(Plot):
                plot.fit()
        self._colour = colour
        self.view = view
        searching = bool(view.candidates)
        has_order = bool(len(view.singular_values))
        errors = {k: v for k, v in view.curves.items() if k not in _SCHEDULE + _LIKELIHOOD}
        others = {k: v for k, v in view.curves.items() if k not in errors and not searching}
        shown: dict[QWidget, bool] = {
            self._waiting: False,
            self.response: not finished,
            self.residuals: not (finished and view.codebook),  # the map needs the room
            self.map: bool(view.codebook),
            self.shares: view.shares is not None and not view.codebook,
            self.candidates: searching,
            self.singular_values: has_order,
            self.convergence: bool(errors) and not (finished and searching),
            self.schedule: bool(others),
            self._units_box: bool(view.codebook) and not searching and not has_order,
        }
        for widget, visible in shown.items():
            widget.setVisible(visible)
        self._layout.setStretch(1, 2 if errors or searching or has_order else 0)
        if view.codebook:
            self.map.show_view(view, colour, finished)
        if shown[self._units_box]:
            self._draw_units(view)
        if shown[self.shares] and view.shares is not None:
            self._draw_shares(view.shares)
        _draw_curves(self.convergence, "Convergence", "Error", errors)
        _draw_curves(
            self.schedule, "Schedule" if set(others) & set(_SCHEDULE) else "", "Value", others
        )
        self._draw_candidates(view)
        if has_order:
            self._draw_singular_values(view.singular_values, view.states)
        data = "Validation" if view.held_out else "Training"
        if not finished:
            self._draw_response(view, data)
        title = f"{data} residuals of {view.labels[-1]}, one step ahead"
        self.residuals.begin(_PLACE.format(data.lower()), "Residual", title)
        places = np.linspace(0, 100, len(view.residuals))
        self.residuals.line(places, view.residuals, colour, smooth=False)

    def _draw_response(self, view: LiveView, data: str) -> None:
        measured = view.response.measured
        samples = np.arange(len(measured))
        plot = self.response
        plot.begin("Sample", view.labels[-1], f"Free run on {data.lower()} data")
        plot.line(samples, measured, theme.current().text, "Measured", smooth=False)
        plot.line(samples, view.response.simulated, self._colour, "Model", smooth=False)
        plot.box.setYRange(measured.min(), measured.max(), padding=0.15)

    def _draw_units(self, view: LiveView) -> None:
        if view.codebook and view.hits is not None:
            heights = view.codebook.u_matrix() if self.per_unit.value else 100 * view.hits
            self.units.begin("Unit", "Distance" if self.per_unit.value else "Hits [%]", counts="x")
            self.units.bars(np.arange(1.0, len(heights) + 1), heights, 0.8, self._colour)

    def _draw_shares(self, shares: Array) -> None:
        """Stacked, and averaged over short spells: as curves they would hide each other."""
        self.shares.begin(_PLACE.format("training"), "Share", "Each expert's responsibility")
        spells = np.array_split(shares[:, :_MOST_EXPERTS], min(len(shares), _SPELLS))
        means = np.array([spell.mean(axis=0) for spell in spells])
        width = 100 / len(spells)
        places = (np.arange(len(spells)) + 0.5) * width
        bases = means.cumsum(axis=1) - means
        for index, (share, base) in enumerate(zip(means.T, bases.T, strict=True)):
            self.shares.bars(places, share, width, theme.series(index), f"Expert {index + 1}", base)

    def _draw_candidates(self, view: LiveView) -> None:
        plot = self.candidates
        adoptable = any(candidate.model for candidate in view.candidates)
        title = "Candidates: click one to adopt it" if adoptable else "Candidates, free run"
        plot.begin("Parameters", "Error", title, log_x=True, log_y=True)
        for picked, colour, name in (
            (False, theme.current().muted if adoptable else theme.current().faded, "Tried"),
            (True, self._colour, "Picked"),
        ):
            shown = [c for c in view.candidates if c.picked == picked and 0 < c.error < 10]
            if not shown:
                continue
            sizes = [candidate.parameters for candidate in shown]
            errors = [candidate.error for candidate in shown]
            points = plot.points(sizes, errors, colour, name, 10 if picked or adoptable else 6)
            points.setPointData(shown)
            points.opts |= {"hoverable": True, "tip": _describe}
            points.sigClicked.connect(self._adopt)

    def _adopt(self, _item: object, spots: Sequence[Any], _event: object) -> None:
        candidate = spots[0].data()
        if candidate.model and not candidate.picked:
            self.candidate_clicked.emit(candidate)

    def _draw_singular_values(self, values: Array, states: int) -> None:
        plot = self.singular_values
        plot.begin("State", "Size", "Singular values of the subspace fit", log_y=True, counts="x")
        orders = np.arange(1, min(len(values), max(2 * states, 12)) + 1)
        for some, colour, name in (
            (orders[:states], self._colour, "In the model"),
            (orders[states:], theme.current().muted, "Left out"),
        ):
            if len(some):
                plot.points(some, values[some - 1], colour, name)


def _describe(x: float, y: float, data: Candidate) -> str:
    return f"{data.label}\n{data.parameters} parameters, relative error {data.error:.3g}"


def _draw_curves(plot: Plot, title: str, measure: str, curves: Mapping[str, Array]) -> None:
    several = len(curves) > 1
    logarithmic = several and all((curve > 0).all() for curve in curves.values())
    # The plots are low, and a lone curve's name fits only above them.
    heading = title if several else next(iter(curves), "")
    plot.begin("Step", measure, heading, log_y=logarithmic, counts="x")
    for index, (name, curve) in enumerate(curves.items()):
        plot.line(np.arange(1, len(curve) + 1), curve, theme.series(index), name if several else "")

"""Bode plots of models over the measured frequency response."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from engine.analysis.description.responses import Bode, measured_bode
from engine.analysis.frequency_response import MeasuredResponse
from gui import theme
from gui.pages.bands import fill_band
from gui.widgets.controls import Choice, label, row
from gui.widgets.plots.grid import PlotGrid
from gui.widgets.plots.plot import Plot

_MOST_TURN = 720  # degrees; beyond it, dead time would wind the rest out of sight
_LEGEND = "Grey: measured where the log excites the plant, with its 95% band."
_NOT_MEASURED = "This log is too short, or excites too little, to measure the response directly."


class BodeCurve(NamedTuple):
    """One model's response, and how it is drawn."""

    bode: Bode
    colour: str
    name: str


class BodeView(QWidget):
    """Gain, phase and coherence over one frequency axis."""

    def __init__(self) -> None:
        super().__init__()
        self._curves: Sequence[BodeCurve] = ()
        self._measured: MeasuredResponse | None = None
        self.grid = PlotGrid(time_axis=True)
        self.unit = Choice("The unit of frequency", (("rad/s", 2 * math.pi), ("Hz", 1.0)))
        self.unit.fit_to_items()
        self.note = label(role="muted")
        self.note.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.grid, 1)
        layout.addWidget(row(self.note, self.unit))
        self.unit.chosen.connect(lambda: self._draw(refit=True))

    def show_curves(self, curves: Sequence[BodeCurve], measured: MeasuredResponse | None) -> None:
        """The view stays as the user left it while the measurement is the same."""
        refit = measured is None or measured is not self._measured
        self._curves = curves
        self._measured = measured
        self._draw(refit)

    def _draw(self, refit: bool) -> None:
        measured = self._measured
        if measured and np.isnan(measured_bode(measured, None).magnitude).all():
            measured = None
        plots = self.grid.arrange(3 if measured else 2, heights=(5, 4, 3))
        for plot, name in zip(plots, ("Gain [dB]", "Phase [°]", "Coherence"), strict=False):
            lowest = plot is plots[-1]
            plot.begin(f"Frequency [{self.unit.currentText()}]" if lowest else "", name, log_x=True)
            plot.bottom.setStyle(showValues=lowest)
        self.note.setText(_NOT_MEASURED)
        if measured:
            self._draw_measured(measured, *plots)
        for bode, colour, name in self._curves:
            x = self.unit.value * bode.frequencies
            plots[0].line(x, bode.magnitude, colour, name)
            shown = abs(bode.phase - bode.phase[0]) < _MOST_TURN
            plots[1].line(x, np.where(shown, bode.phase, np.nan), colour)
        if refit and self._curves:
            frequencies = np.concatenate([own.bode.frequencies for own in self._curves])
            ends = np.log10(self.unit.value * np.array([frequencies.min(), frequencies.max()]))
            for plot in plots[:2]:
                plot.fit()
            for plot in plots:
                plot.box.setXRange(*ends, padding=0.01)

    def _draw_measured(
        self, measured: MeasuredResponse, gain: Plot, phase: Plot, coherence: Plot
    ) -> None:
        grey = theme.current().muted
        x = self.unit.value * measured.frequencies
        shown = measured_bode(measured, self._curves[0].bode if self._curves else None)
        coherence.line(x, measured.coherence, grey, width=1)
        coherence.box.setYRange(0, 1)
        known = np.isfinite(shown.magnitude)
        fill_band(gain, x, shown.magnitude_band, grey, fitted=False)
        gain.points(x[known], shown.magnitude[known], grey, "Measured", 4)
        known &= abs(shown.phase - shown.phase[known][0]) < _MOST_TURN
        fill_band(phase, x, np.where(known, shown.phase_band, np.nan), grey, fitted=False)
        phase.points(x[known], shown.phase[known], grey, size=4)
        self.note.setText(f"{_LEGEND} {measured.note}".strip())

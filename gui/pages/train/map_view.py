"""The prototypes and their lattice over the data, with a playback of the training."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QHBoxLayout, QSlider, QVBoxLayout, QWidget

from engine.analysis.description.figures import number
from engine.analysis.description.regions import Region
from engine.base.arrays import Array
from engine.training.live import LiveView
from gui import theme
from gui.widgets.controls import Choice, button, caption, row
from gui.widgets.plots.plot import Plot

_COMPONENTS = (("Component 1", -1), ("Component 2", -2))
_FRAME_MS = 50
_COLOURINGS = (("Gain", "gain"), ("Residual size", "rmse"), ("None", ""))


class MapView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._view: LiveView | None = None
        self._backdrop: object = None
        self._lattice: object = None
        self._units: object = None
        self._regions: Sequence[Region] = ()
        self.epochs = 0  # that the playback spans; 0 if it is of another kind of training
        self.plot = Plot()
        self.colouring = Choice(
            "Colour each unit by the plant's gain there, or by the one-step RMSE of its samples",
            _COLOURINGS,
        )
        self.colouring.fit_to_items()
        self._colouring = row(caption("Colour"), self.colouring)
        self.stage = caption("", "muted")
        self.across = Choice("The horizontal axis: a principal component, or a regressor")
        self.up = Choice("The vertical axis: a principal component, or a regressor")
        self.across.fit_to_items()
        self.up.fit_to_items()
        self.frame = QSlider(Qt.Orientation.Horizontal)
        self.frame.setToolTip("Step through the training")
        self.replay = button("", "Play the training back", self.play, "replay")
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._advance)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.plot, 1)
        layout.addWidget(row(caption("Across"), self.across, caption("Up"), self.up, None))
        self._playback = row(self.replay, self.frame, self.stage)
        controls = QHBoxLayout()
        controls.addWidget(self._playback, 1)
        controls.addWidget(self._colouring, 0, Qt.AlignmentFlag.AlignLeft)
        layout.addLayout(controls)
        self.colouring.chosen.connect(self._draw)
        self.across.chosen.connect(self._draw)
        self.up.chosen.connect(self._draw)
        self.frame.valueChanged.connect(self._draw)

    def show_view(self, view: LiveView, colour: str, finished: bool) -> None:
        self._timer.stop()
        self._colour = colour
        first = self._view is None
        self._view = None
        axes = [*_COMPONENTS, *((name, at) for at, name in enumerate(view.labels))]
        self.across.offer(axes)
        self.up.offer(axes, -2 if first else None)
        self.frame.setMaximum(len(view.codebook.trail) - 1 if view.codebook else 0)
        self.frame.setValue(self.frame.maximum())
        self._playback.setVisible(finished and self.frame.maximum() > 1)
        self._view = view
        self.show_regions(())

    def show_regions(self, regions: Sequence[Region]) -> None:
        """What the units stand for, if these regions are the units."""
        codebook = self._view.codebook if self._view else None
        self._regions = regions if codebook and len(regions) == len(codebook.prototypes) else ()
        self._colouring.setVisible(bool(self._regions))
        self._draw()

    def play(self) -> None:
        self.frame.setValue(0)
        self._timer.start()

    def _advance(self) -> None:
        self.frame.setValue(self.frame.value() + 1)
        if self.frame.value() == self.frame.maximum():
            self._timer.stop()

    def _draw(self) -> None:
        view = self._view
        if not view or not view.codebook:
            return
        codebook = view.codebook
        last = self.frame.value() == self.frame.maximum()
        x, y = self._project(
            view, codebook.prototypes if last else codebook.trail[self.frame.value()]
        )
        share = self.frame.value() / max(self.frame.maximum(), 1)
        epoch = f"Epoch {round(share * self.epochs, 1):g} of {self.epochs}"
        self.stage.setText(epoch if self.epochs else f"{share:.0%} of the training")
        colouring = self.colouring.value if last and self._regions else ""
        joints = codebook.edges.ravel()
        names = self.across.currentText(), self.up.currentText()
        backdrop = (names, view.cloud.tobytes(), len(x), len(joints), self._colour, colouring)
        if backdrop == self._backdrop and not colouring:
            self.plot.move_to(self._lattice, x[joints], y[joints])
            self.plot.move_to(self._units, x, y)
            return
        self._backdrop = backdrop
        self.plot.begin(*names, "Prototypes over the training data")
        self.plot.points(*self._project(view, view.cloud), theme.current().faded, size=3)
        lattice = theme.current().muted if colouring else self._colour
        self._lattice = self.plot.line(x[joints], y[joints], lattice, connect="pairs")
        size = 8 if len(x) <= 100 else 5
        if colouring:
            brushes = self._brushes(np.array([getattr(own, colouring) for own in self._regions]))
            self._units = self.plot.points(x, y, brushes, size=size + 4)
            self._units.setPointData([str(region) for region in self._regions])
            self._units.opts |= {"hoverable": True, "tip": lambda x, y, data: escape(data)}
        else:
            self._units = self.plot.points(x, y, self._colour, size=size)
        self.plot.fit()

    def _brushes(self, figures: Array) -> list[Any]:
        """Also puts the scale in the legend. A unit without a figure is grey."""
        grey = pg.mkBrush(theme.current().faded)
        known = np.isfinite(figures)
        if not known.any():
            return [grey] * len(figures)
        low, high = np.quantile(figures[known], [0.05, 0.95])
        # Its darkest part would vanish on a dark plot, and its brightest on a light one.
        start, span = (0.4, 0.6) if theme.current() is theme.DARK else (0.1, 0.8)
        shades = pg.colormap.get("viridis").getSubset(start, span)
        for share in (0.0, 0.5, 1.0):
            name = f"{self.colouring.currentText()} {number(low + share * (high - low))}"
            self.plot.points([], [], shades[share], name)
            self.plot.series.popitem()  # the scale is no data to save
        shares = (figures - low) / (high - low or 1.0)
        return [
            pg.mkBrush(shades[share]) if shown else grey
            for share, shown in zip(shares.tolist(), known, strict=True)
        ]

    def _project(self, view: LiveView, scaled: Array) -> tuple[Array, Array]:
        return view.along(scaled, self.across.value), view.along(scaled, self.up.value)

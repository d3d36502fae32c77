"""Confidence bands."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QGraphicsPathItem

from engine.base.arrays import Array, runs_of
from gui import theme
from gui.widgets.plots.plot import Plot


def fill_band(plot: Plot, x: Array, band: Array, colour: str, fitted: bool = True) -> None:
    """Fill between the two rows of `band`, which may have holes. The view holds it if `fitted`."""
    places = np.log10(x) if plot.bottom.logMode else x
    known = np.isfinite(band[0] + band[1])
    for start, stop in runs_of(known).tolist():
        low, high = band[:, start:stop]
        along = places[start:stop]
        outline = pg.arrayToQPath(np.append(along, along[::-1]), np.append(low, high[::-1]))
        item = QGraphicsPathItem(outline)
        item.setPen(pg.mkPen(None))
        item.setBrush(theme.translucent(colour, 0.22))
        item.setZValue(-5)
        plot.frame.add(item, fitted)
    if known.any():
        plot.series["low"] = "95% from", x, band[0]
        plot.series["high"] = "95% to", x, band[1]

"""What pyqtgraph lacks: a curve for millions of samples, shaded intervals, and a dragging mode."""

import math
from html import escape
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFontMetricsF, QPainter

from engine.arrays import Array
from engine.envelope import Envelope


class Axis(pg.AxisItem):
    """On a logarithmic scale, only as many plainly written ticks as there is room for."""

    def __init__(self, side: str) -> None:
        self._name = self._colour = ""
        self._fitted: object = None
        super().__init__(side)
        self.enableAutoSIPrefix(False)  # only here: a later call would rescale the ticks
        self.setStyle(maxTickLevel=0, maxTextLevel=0)

    def set_name(self, name: str, colour: str) -> None:
        self._name, self._colour, self._fitted = name, colour, None
        self._fit_name()

    def resizeEvent(self, event: Any = None) -> None:
        self._fit_name()
        self.setTickDensity(1 if self.orientation == "left" and self.height() < 80 else 1.5)
        super().resizeEvent(event)

    def _fit_name(self) -> None:
        """A name that is longer than the axis goes on two lines, which are then shortened."""
        metrics, lines = QFontMetricsF(self.font()), [self._name]
        upright = self.orientation == "left"
        room = (self.height() if upright else self.width()) + 8
        if upright and metrics.horizontalAdvance(self._name) > room and " " in self._name:
            lines = self._name.rsplit(" ", 1)
        shown = [metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, room) for line in lines]
        if shown != self._fitted:
            self._fitted = shown
            self.setLabel("<br>".join(map(escape, shown)), color=self._colour)

    def logTickValues(self, low: float, high: float, size: float, linear: Any) -> Any:
        room = max(size / (45 if self.orientation == "bottom" else 22), 2)
        low, high = max(low, -300), min(high, 300)
        if high - low < 0.7:  # too little for decades: place the ticks as on a linear scale
            step = (self.tickSpacing(10**low, 10**high, size) or [(1, 0)])[0][0]
            counts = range(math.ceil(10**low / step), math.floor(10**high / step) + 1)
            return [(None, [math.log10(count * step) for count in counts])]
        leads = (
            (1, 2, 5) if 3 * (high - low) <= room else (1, 3) if 2 * (high - low) <= room else (1,)
        )
        decades = range(math.floor(low), math.ceil(high), math.ceil((high - low) / room))
        return [(None, [decade + math.log10(lead) for decade in decades for lead in leads])]

    def logTickStrings(self, values: list[float], scale: float, spacing: Any) -> list[str]:
        return [f"{10**value:.5g}" for value in values]


class Trace(pg.PlotCurveItem):
    """Draws only what is in view, at the screen's resolution."""

    def __init__(self, envelope: Envelope, pen: Any) -> None:
        self.envelope = envelope
        self._shown: object = None
        super().__init__(pen=pen)

    def dataBounds(self, ax: int, frac: float = 1.0, orthoRange: Any = None) -> Any:
        return self.envelope.bounds[ax] if len(self.envelope.x) else (None, None)

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        view = self.getViewBox()
        if not isinstance(view, pg.ViewBox):
            return
        wanted = (*view.viewRange()[0], int(view.width() * view.getViewWidget().devicePixelRatio()))
        if wanted != self._shown:
            self._shown = wanted
            x, y, joined = self.envelope.view(*wanted)
            self.updateData(x=x, y=y, connect=joined, antialias=len(x) < 1200)


class Shading(pg.GraphicsObject):
    """Intervals of x, filled over the plot's whole height."""

    def __init__(self, intervals: Array, colour: QColor) -> None:
        super().__init__()
        self.intervals, self._colour = intervals, colour
        self.setZValue(-10)

    def boundingRect(self) -> QRectF:
        return QRectF(self.viewRect() or QRectF())

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        view, pixel = self.boundingRect(), self.pixelWidth()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(self._colour)
        seen = self.intervals.clip(view.left(), view.right()).tolist()
        if boxes := [
            QRectF(a, view.top(), max(b - a, pixel), view.height()) for a, b in seen if b > a
        ]:
            painter.drawRects(boxes)


class SweepingBox(pg.ViewBox):
    """While `sweeping`, a drag selects an interval of x instead of panning."""

    swept = Signal(float, float, bool)  # from, to, and whether the drag has ended
    clicked_at = Signal(float)

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.sweeping = False

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if not (self.sweeping and axis is None and event.button() == Qt.MouseButton.LeftButton):
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        ends = sorted(self.mapToView(place).x() for place in (event.buttonDownPos(), event.pos()))
        self.swept.emit(*ends, event.isFinish())

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            self.clicked_at.emit(self.mapToView(event.pos()).x())

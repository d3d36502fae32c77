"""What pyqtgraph lacks: a curve for millions of samples, shaded intervals, and a dragging mode."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter

from engine.arrays import Array
from engine.envelope import Envelope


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

"""A table of results that sorts, copies and saves."""

import math
import textwrap
from dataclasses import replace
from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QGuiApplication, QKeySequence
from PySide6.QtWidgets import QSizePolicy, QTableView

from engine.base.tables import Cell, Table, cell_text
from gui import theme
from gui.widgets.controls import add_action
from gui.widgets.dialogs import decimal_mark, save_from
from projects.exporters.spreadsheet import delimited, write_table

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_EMPTY = Table("", (), ())
_SWATCH = 20  # pixels
_SHORT_HEADING = 8  # characters
_MOST_MEASURED = 5000  # cells
_ROLE = Qt.ItemDataRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_DISPLAY, _ALIGNMENT, _DECORATION = (
    int(role) for role in (_ROLE.DisplayRole, _ROLE.TextAlignmentRole, _ROLE.DecorationRole)
)


def folded(table: Table) -> Table:
    """With the long headings on two lines, for a table of many short figures."""
    header = (textwrap.fill(text, _half(text), break_long_words=False) for text in table.header)
    return replace(table, header=tuple(header))


def _half(heading: str) -> int:
    """The least width in which its words fit on two lines."""
    widths = range(_SHORT_HEADING, len(heading))
    fitting = (n for n in widths if len(textwrap.wrap(heading, n, break_long_words=False)) <= 2)
    return next(fitting, max(len(heading), 1))


class _Cells(QAbstractTableModel):
    def __init__(self, parent: QTableView, digits: int) -> None:
        super().__init__(parent)
        self.table, self.digits = _EMPTY, digits
        self.colours: list[str] = []
        self.order: list[int] = []

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self.table.header)

    def data(self, index: Index, role: int = _DISPLAY) -> Any:
        if role not in (_DISPLAY, _ALIGNMENT, _DECORATION):
            return None
        row = self.order[index.row()]
        cell = self.table.rows[row][index.column()]
        if role == _DECORATION:
            first = self.colours and not index.column()
            return theme.icon("circle", self.colours[row]) if first else None
        if role == _ALIGNMENT:
            return _LEFT if isinstance(cell, str) else _RIGHT
        return cell_text(cell, self.digits)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.table.header):
            return None
        if role == _ALIGNMENT and self.table.rows:
            return _LEFT if isinstance(self.table.rows[0][section], str) else _RIGHT
        return self.table.header[section] if role == _DISPLAY else None

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        def key(row: int) -> tuple[int, Cell]:
            cell = self.table.rows[row][column]
            if isinstance(cell, str):
                return 1, cell.casefold()
            return 0, math.inf if math.isnan(cell) else cell

        self.beginResetModel()
        self.order = list(range(len(self.table.rows)))
        if 0 <= column < len(self.table.header):
            self.order.sort(key=key, reverse=order == Qt.SortOrder.DescendingOrder)
        self.endResetModel()


class TableView(QTableView):
    row_chosen = Signal(int)  # its place in the table as given; -1 once none is selected

    def __init__(self, tip: str, digits: int = 4) -> None:
        super().__init__()
        self._cells = _Cells(self, digits)
        self._row_bounds: tuple[int, int] | None = None
        self.setModel(self._cells)
        self.setIconSize(QSize(14, 14))
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalScrollBar().rangeChanged.connect(lambda: self.updateGeometry())
        self.setToolTip(f"<p>{tip} Click a heading to sort; right-click to copy or save.</p>")
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setTabKeyNavigation(False)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.horizontalHeader().setMaximumSectionSize(320)
        self.setSortingEnabled(True)
        self.selectionModel().selectionChanged.connect(
            lambda: self.row_chosen.emit(self.chosen_row)
        )
        add_action(self, "Copy table", self.copy, QKeySequence.StandardKey.Copy)
        add_action(self, "Save as CSV…", self.save)

    @property
    def table(self) -> Table:
        """As it is sorted now."""
        table = self._cells.table
        return Table(table.title, table.header, tuple(table.rows[at] for at in self._cells.order))

    @property
    def chosen_row(self) -> int:
        rows = self.selectionModel().selectedRows()
        return self._cells.order[rows[0].row()] if rows else -1

    def choose_row(self, row: int) -> None:
        self.selectRow(self._cells.order.index(row))

    def show_table(self, table: Table | None, colours: list[str] | None = None) -> None:
        """None empties it. `colours` puts a swatch before each row."""
        table, header = table or _EMPTY, self.horizontalHeader()
        if table.header[1:] != self._cells.table.header[1:]:
            header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._cells.table, self._cells.colours = table, colours or []
        self._cells.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        self._fit_columns(table, _SWATCH if colours else 0)
        self.updateGeometry()

    def fit_rows(self, most: int, least: int = 0) -> None:
        """From now on be just as tall as the rows, within these bounds."""
        self._row_bounds = least, most
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def sizeHint(self) -> QSize:
        size = super().sizeHint()
        if self._row_bounds:
            least, most = self._row_bounds
            size.setHeight(self.height_of(min(max(self._cells.rowCount(), least), most)))
            if self.horizontalHeader().length() > self.viewport().width():
                size += QSize(0, self.horizontalScrollBar().sizeHint().height())
        return size

    def height_of(self, rows: int) -> int:
        """With the headings."""
        height = rows * self.verticalHeader().defaultSectionSize() + 2 * self.frameWidth()
        return height + self.horizontalHeader().sizeHint().height()

    def minimumSizeHint(self) -> QSize:
        return super().minimumSizeHint().boundedTo(self.sizeHint())

    def copy(self) -> None:
        text = delimited([self.table.header, *self.table.rows], "\t", decimal_mark())
        QGuiApplication.clipboard().setText(text)

    def save(self) -> None:
        table = self.table
        save_from(
            self, f"{table.title}.csv", "CSV", lambda path: write_table(path, table, decimal_mark())
        )

    def _fit_columns(self, table: Table, swatch: int) -> None:
        """Qt's own fitting reserves room for a sort arrow in every heading, and wastes width."""
        measure, columns = self.fontMetrics().horizontalAdvance, table.header[:100]
        sample = table.rows[:: len(table.rows) * len(columns) // _MOST_MEASURED + 1]
        for place, name in enumerate(columns):
            texts = sorted((cell_text(row[place], self._cells.digits) for row in sample), key=len)
            widest = max(map(measure, [*name.splitlines(), *texts[-5:]]), default=0)
            self.setColumnWidth(place, widest + 20 + (0 if place else swatch))

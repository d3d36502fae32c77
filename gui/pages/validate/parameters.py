"""The model's numbers."""

from PySide6.QtWidgets import QSizePolicy, QVBoxLayout, QWidget

from engine.model import Model
from engine.tables import Table
from engine.validation.readout import parameter_tables
from gui.widgets.controls import Choice, label, row
from gui.widgets.table import TableView

_HINTS = {
    "Gate": "Each region's share is the softmax of these affine scores.",
    "Prototypes": "Each region's centre.",
}
_COEFFICIENTS = (
    "In each region, the estimate is the sum of coefficient × signal, plus the constant."
)
_COMMITTEE = "Region 2.1 is the first of the committee's second member; members are averaged."
_NETWORK = "A network has no local models to read. Its weights are in the CSV export."


class ParametersView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._shown: object = None
        self._tables: list[Table] = []
        self.which, self.hint = Choice("The table shown"), label(role="muted")
        self.table = TableView("In engineering units.", digits=6)
        self.which.fit_to_items()
        self.hint.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        layout = QVBoxLayout(self)
        layout.addWidget(row(self.which, self.hint))
        layout.addWidget(self.table, 1)
        self.which.chosen.connect(self._fill)

    def show_model(self, model: Model, index: int) -> None:
        if self._shown != (model, index):
            self._shown = model, index
            self._tables = parameter_tables(model, model.predictors[index])
            self.which.offer((table.title, table.title) for table in self._tables)
            self._fill()

    def _fill(self) -> None:
        table = next((own for own in self._tables if own.title == self.which.value), None)
        self.which.setVisible(bool(table))
        hint = _HINTS.get(table.title, _COEFFICIENTS) if table else _NETWORK
        in_committee = table and "." in str(table.rows[0][0])
        self.hint.setText(f"{hint} {_COMMITTEE}" if in_committee else hint)
        self.table.show_table(table)

"""The model in words, and its numbers."""

from functools import partial

from PySide6.QtWidgets import QWidget

from engine.base.tables import Table
from gui.jobs import Jobs, Query
from gui.widgets.controls import Choice, Notice, label, lay_out, row
from gui.widgets.table import TableView
from projects.document import SavedModel
from projects.viewing import output_in_words

_NETWORK = "A network has no local models to read. Its weights are in the CSV export."


class ParametersView(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._shown: object = None
        self._tables: list[Table] = []
        self.words = Notice()
        self._query = Query(jobs, self.words.complain, lambda: self.words.say(""))
        self.which = Choice("The table shown")
        self.hint = label(role="muted")
        self.table = TableView("In engineering units.")
        self.which.fit_to_items()
        lay_out(self, self.words, row(self.which, (self.hint, 1)), (self.table, 1))
        self.which.chosen.connect(self._fill)

    def show_model(self, saved: SavedModel, index: int) -> None:
        """`index` is the output's place among the model's targets."""
        model = saved.model
        self._query.ask((model, index), partial(output_in_words, saved, index), self.words.say)
        if self._shown != (model, index):
            self._shown = model, index
            self._tables = model.parameter_tables(index)
            self.which.offer((table.title, table.title) for table in self._tables)
            self._fill()

    def _fill(self) -> None:
        table = next((table for table in self._tables if table.title == self.which.value), None)
        self.which.setVisible(bool(table))
        self.hint.setText(table.note if table else _NETWORK)
        self.table.show_table(table)

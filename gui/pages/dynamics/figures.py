"""One operating point as a formula and figures."""

from collections.abc import Sequence
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.analysis.description.figures import Figure, all_figures, number
from engine.analysis.description.pairs import Description
from engine.analysis.description.regions import Zone
from engine.analysis.description.words import formula, match_text
from gui import theme
from gui.widgets.controls import label


class FiguresPanel(QWidget):
    """All of its text can be selected and copied."""

    def __init__(self) -> None:
        super().__init__()
        self.formula = label(role="strong")
        self.formula.setToolTip("The simplest transfer function that the data supports, in seconds")
        self.match = label(role="muted")
        self.values = label()
        self.values.setTextFormat(Qt.TextFormat.RichText)
        self.values.setToolTip("Each figure with its 95% interval")
        self.zones = label()
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 8, 0, 0)
        layout.setSpacing(10)
        for text in (self.formula, self.match, self.values, self.zones):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            layout.addWidget(text)

    def show_point(self, described: Description | None, zones: Sequence[Zone] = ()) -> None:
        """None empties it."""
        self.zones.setText("\n".join(map(str, zones)))
        for text in (self.formula, self.match, self.values):
            text.clear()
        if described:
            self.values.setText("".join(map(_paragraph, all_figures(described))))
        if described and not described.model.inverse:
            self.formula.setText(f"G(s) = {_unbroken(formula(described))}")
            self.match.setText(match_text(described))
        for text in (self.formula, self.match, self.zones):
            text.setVisible(bool(text.text()))


def _unbroken(text: str) -> str:
    """Lines then break between a formula's factors only."""
    return text.replace(" s", "\xa0s").replace("s + ", "s\xa0+\xa0").replace("² + ", "²\xa0+\xa0")


def _paragraph(figure: Figure) -> str:
    value = escape(f"{number(figure.value)} {figure.unit}".rstrip()).replace(" ", "&nbsp;")
    span = f"({figure.span})".replace(" ", "&nbsp;") if figure.interval else ""
    return (
        f'<p style="margin: 4px 0">{escape(figure.name)} <b>{value}</b> '
        f'<span style="color: {theme.current().muted}">{span}</span></p>'
    )

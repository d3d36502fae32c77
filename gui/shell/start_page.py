"""What an empty window offers."""

from collections.abc import Callable
from functools import partial
from html import escape

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget

from gui import theme
from gui.shell.importing import Importing
from gui.shell.project_files import ProjectFiles, recent_projects
from gui.shell.recovery import Orphan, orphans
from gui.widgets.controls import button, column, label, row
from projects.examples import EXAMPLES


class StartPage(QWidget):
    def __init__(
        self,
        files: ProjectFiles,
        importing: Importing,
        show_manual: Callable[[], None],
        show_papers: Callable[[], None],
    ) -> None:
        super().__init__()
        self._files = files
        self.import_button = _card(
            "Import a log…",
            "Text, Excel, MATLAB, TDMS or MDF",
            importing.ask,
            "file-import-outline",
        )
        start = (
            self.import_button,
            _card("Paste a table", "From the clipboard", importing.paste, "content-paste"),
            _card("Open a project…", "A LocalID file (.h5)", files.open, "folder-open-outline"),
            _card("Read the manual", "It begins with a tutorial", show_manual, "book-open-outline"),
        )
        self.examples = [
            _card(own.title, own.summary, partial(importing.open_example, own), "flask-outline")
            for own in EXAMPLES
        ]
        self.papers = _card(
            "The papers' experiments",
            "Reproduce their tables as studies",
            show_papers,
            "table-large",
        )
        self._grid = QGridLayout(centre := QWidget())
        self._grid.setHorizontalSpacing(24)
        self._grid.addWidget(
            row(_picture(theme.logo(), 48), label("LocalID", "title"), None), 0, 0, 1, 2
        )
        subtitle = "From a logged experiment to a nonlinear model, and on to controller code."
        self._grid.addWidget(label(subtitle, "muted"), 1, 0, 1, 2)
        self._grid.addWidget(column(label("Start", "heading"), *start), 2, 0)
        self._grid.addWidget(
            column(label("Simulated examples", "heading"), *self.examples, self.papers), 2, 1
        )
        self.earlier = QWidget()
        centre.setFixedWidth(780)
        QVBoxLayout(self).addWidget(centre, 0, Qt.AlignmentFlag.AlignCenter)

    def refresh(self) -> None:
        """List the work that a crash left behind, and the recent projects."""
        self.earlier.hide()
        self.earlier.deleteLater()
        entries = [self._rescue(orphan) for orphan in orphans()[:3]]
        for path in recent_projects()[: 5 - len(entries)]:
            opener = partial(self._files.open, path)
            entries.append(
                button(_plain(path.name), f"<p>{escape(str(path))}</p>", opener, "history")
            )
            entries[-1].setStyleSheet("text-align: left")
        self.earlier = column(label("Recent" if entries else "", "heading"), *entries)
        self._grid.addWidget(self.earlier, 3, 0, 1, 2)

    def _rescue(self, orphan: Orphan) -> QWidget:
        def discard() -> None:
            orphan.discard()
            self.refresh()

        text = f"Recover unsaved work: {_plain(orphan.name)}, {orphan.written:%Y-%m-%d %H:%M}"
        recover = partial(self._files.recover, orphan)
        return row(
            button(text, "LocalID ended before this was saved", recover, "lifebuoy", "primary"),
            button("Discard", "Delete this unsaved work for good", discard),
            None,
        )


def _card(title: str, summary: str, clicked: Callable[[], object], icon: str) -> QPushButton:
    card = button("", summary, clicked, role="card")
    card.setAccessibleName(title)
    layout = QHBoxLayout(card)
    layout.setContentsMargins(14, 10, 14, 10)
    layout.setSpacing(12)
    layout.addWidget(_picture(theme.icon(icon, theme.DARK.accent), 28))
    layout.addWidget(words := column(label(title, "strong"), label(summary, "muted")), 1)
    words.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    card.setMinimumHeight(3 * card.fontMetrics().height() + 18)
    return card


def _picture(icon: QIcon, size: int) -> QLabel:
    picture = QLabel()
    picture.setPixmap(icon.pixmap(size))
    return picture


def _plain(text: str) -> str:
    """A button takes a lone & for a shortcut."""
    return text.replace("&", "&&")

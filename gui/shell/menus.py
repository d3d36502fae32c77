"""The menu bar and its shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from gui import theme
from gui.pages import PAGES
from gui.session import Session
from gui.shell.exporting import Exporting
from gui.shell.importing import Importing
from gui.shell.project_files import ProjectFiles, recent_projects
from gui.shell.project_tree import ProjectTree
from gui.shell.status import Banner, JobBar
from projects.examples import EXAMPLES

_KEY = QKeySequence.StandardKey


class MenuTarget(Protocol):
    """The parts of the main window that the menus act on."""

    session: Session
    files: ProjectFiles
    importing: Importing
    exporting: Exporting
    tree: ProjectTree
    job_bar: JobBar
    banner: Banner
    theme_choice: str

    def show_page(self, title: str) -> None: ...
    def show_manual(self) -> None: ...
    def type_model(self) -> None: ...
    def set_theme(self, choice: str) -> None: ...
    def close(self) -> bool: ...


class Menus(QObject):
    """Fills a menu bar. `actions` has each entry under its plain text."""

    def __init__(self, bar: QMenuBar, window: MenuTarget) -> None:
        super().__init__(bar)
        self._window = window
        self.actions: dict[str, QAction] = {}
        self._conditions: dict[QAction, Callable[[], object]] = {}
        for title, fill in (
            ("&File", self._file),
            ("&Edit", self._edit),
            ("&View", self._view),
            ("&Help", self._help),
        ):
            fill(bar.addMenu(title))
        window.session.changed.connect(self._update)
        self._update()

    def _add(
        self,
        menu: QMenu,
        text: str,
        act: Callable[[], object],
        keys: str | _KEY = "",
        enabled: Callable[[], object] | None = None,
    ) -> QAction:
        action = self.actions[text.replace("&", "").rstrip("…")] = menu.addAction(text)
        action.setShortcut(QKeySequence(keys))
        action.triggered.connect(lambda: act())
        if enabled:
            self._conditions[action] = enabled
        return action

    def _file(self, menu: QMenu) -> None:
        window, add = self._window, partial(self._add, menu)
        files, importing, session = window.files, window.importing, window.session
        add("&New project", files.new, _KEY.New)
        add("&Open project…", files.open, _KEY.Open)
        recent = menu.addMenu("Open &recent")
        recent.aboutToShow.connect(lambda: self._list_recent(recent))
        add("&Save", files.save, _KEY.Save)
        add("Save &as…", files.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        add("&Import logs…", importing.ask, "Ctrl+I")
        add("Add r&uns to the data set…", lambda: importing.ask(True), "", lambda: session.dataset)
        add("&Paste a table", importing.paste, "Ctrl+Shift+V")
        add("T&ype in a model…", window.type_model)
        examples = menu.addMenu("Simulated e&xamples")
        for example in EXAMPLES:
            self._add(examples, example.title, partial(importing.open_example, example))
        menu.addSeparator()
        for text, keys, item in (
            ("Export &model code…", "Ctrl+E", lambda: session.model),
            ("Export &controller code…", "", lambda: session.controller),
        ):
            add(text, partial(lambda chosen: window.exporting.code(chosen()), item), keys, item)
        add("Write repor&t…", window.exporting.report, "Ctrl+R", lambda: session.model)
        menu.addSeparator()
        add("&Quit", window.close, "Ctrl+Q")

    def _edit(self, menu: QMenu) -> None:
        window, session, add = self._window, self._window.session, partial(self._add, menu)
        add("&Undo", session.undo, _KEY.Undo, lambda: session.undo_steps)
        add("&Redo", session.redo, _KEY.Redo, lambda: session.redo_steps).setShortcuts(_KEY.Redo)
        menu.addSeparator()
        add("Re&name", self._rename, "", lambda: window.tree.chosen)
        add("&Delete", window.tree.delete, "", lambda: window.tree.chosen)
        menu.addSeparator()
        add("&Stop the running job", window.job_bar.stop_job, "Ctrl+.")

    def _view(self, menu: QMenu) -> None:
        for number, (title, _, _) in enumerate(PAGES, 1):
            self._add(menu, title, partial(self._window.show_page, title), f"Ctrl+{number}")
        menu.addSeparator()
        tree = self.actions["Project tree"] = menu.addAction("Project &tree")
        tree.setShortcut(QKeySequence("Ctrl+T"))
        tree.setCheckable(True)
        tree.setChecked(True)
        tree.toggled.connect(self._window.tree.setVisible)
        menu.addSeparator()
        group = QActionGroup(self)
        for choice in theme.CHOICES:
            text = f"{choice.capitalize()} theme"
            action = group.addAction(self._add(menu, text, partial(self._window.set_theme, choice)))
            action.setCheckable(True)
            action.setChecked(choice == self._window.theme_choice)

    def _help(self, menu: QMenu) -> None:
        self._add(menu, "&Manual", self._window.show_manual, "F1")
        self._add(menu, "&About LocalID", self._about)

    def _rename(self) -> None:
        self.actions["Project tree"].setChecked(True)
        self._window.tree.rename()

    def _about(self) -> None:
        from importlib.metadata import version

        text = f"LocalID {version('localid')}: local linear models of nonlinear plants."
        self._window.banner.say(text, tone="info")

    def _list_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in recent_projects():
            menu.addAction(str(path).replace("&", "&&"), partial(self._window.files.open, path))

    def _update(self) -> None:
        for action, enabled in self._conditions.items():
            action.setEnabled(bool(enabled()))
        session = self._window.session
        for verb, steps in (("Undo", session.undo_steps), ("Redo", session.redo_steps)):
            self.actions[verb].setText(f"&{verb} {steps[-1][0]}" if steps else f"&{verb}")

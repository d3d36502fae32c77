"""The pages under their tabs. Each lasts as long as its project."""

from collections import deque
from collections.abc import Callable
from functools import partial
from importlib import import_module

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QTabWidget, QVBoxLayout, QWidget

from gui import theme
from gui.pages import PAGES
from gui.pages.page import Page
from gui.session import Session

TITLES = [title for title, _, _ in PAGES]
_PAUSE_MS = 20  # between two chores, for the user's clicks and for painting


class PageTabs(QTabWidget):
    """Loading, building or deleting a page takes long enough to be felt, so each gets a turn."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._pages: dict[str, Page] = {}
        self._used: set[str] = set()  # the pages that have been shown in this project
        self._ahead = False  # whether pages are built before they are needed
        self._chores: deque[Callable[[], object]] = deque()
        self._timer = QTimer(self, interval=_PAUSE_MS, singleShot=True)
        self._timer.timeout.connect(self._do_chore)
        self._holders: dict[str, QVBoxLayout] = {}
        self.tabBar().setObjectName("pages")
        for number, (title, icon, _) in enumerate(PAGES, 1):
            holder = QWidget()
            self._holders[title] = QVBoxLayout(holder)
            self._holders[title].setContentsMargins(0, 0, 0, 0)
            index = self.addTab(holder, theme.icon(icon), title)
            self.setTabToolTip(index, f"{title} (Ctrl+{number})")

    @property
    def title(self) -> str:
        """Of the page in front."""
        return TITLES[self.currentIndex()]

    def page(self, title: str) -> Page:
        """Builds it, if that has not happened yet."""
        if title not in self._pages:
            kind = getattr(import_module(_module_of(title)), PAGES[TITLES.index(title)][2])
            self._pages[title] = kind(self._session, self.widget(TITLES.index(title)))
            self._holders[title].addWidget(self._pages[title])
            self._pages[title].show()
        return self._pages[title]

    def turn_to(self, title: str) -> None:
        """Bring a page to the front."""
        self._used.add(title)
        self.setCurrentIndex(TITLES.index(title))
        self.page(title)

    def build_ahead(self, then: Callable[[], object]) -> None:
        """Get all pages ready while the user reads, now and for each later project."""
        self._ahead = True
        self._queue(partial(import_module, "pyqtgraph"))
        for title in TITLES:
            self._queue(partial(import_module, _module_of(title)))
            self._queue(partial(self.page, title))
        self._queue(then)

    def start_afresh(self, first: str) -> None:
        """New pages for a new project: nothing typed, armed or zoomed can then be left over."""
        for title in sorted(self._used, key=TITLES.index):
            page = self._pages.pop(title)
            page.hide()
            self._queue(page.deleteLater)
            if self._ahead:
                self._queue(partial(self.page, title))
        self._used.clear()
        self.blockSignals(True)
        self.setCurrentIndex(TITLES.index(first))
        self.blockSignals(False)

    def _queue(self, chore: Callable[[], object]) -> None:
        self._chores.append(chore)
        self._timer.start()

    def _do_chore(self) -> None:
        self._chores.popleft()()
        if self._chores:
            self._timer.start()


def _module_of(title: str) -> str:
    return f"gui.pages.{title.lower()}"

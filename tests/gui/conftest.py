import gc
import threading

import pytest
from PySide6.QtCore import QCoreApplication, QEvent
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QFileDialog, QMessageBox

from gui import theme
from gui.application import prepare_process
from gui.shell import recovery
from gui.shell.window import MainWindow
from tests.gui.driving import click, settle


class Answers:
    """Stands in for the user at file dialogs and questions, which would block a test."""

    def __init__(self):
        self.paths = []
        self.button = QMessageBox.StandardButton.Discard
        self.questions = []


@pytest.fixture(autouse=True)
def same_start(qapp, tmp_path, monkeypatch):
    """One look, whatever the machine and the test before, and no autosave at a moment of chance."""
    monkeypatch.setenv("LOCALID_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(recovery, "_DELAY_MS", 10**9)
    prepare_process()
    qapp.setFont(QFont("DejaVu Sans", 9))
    theme.apply("light")


@pytest.fixture
def answers(monkeypatch):
    given = Answers()

    def ask(box):
        given.questions.append(box.text())
        return given.button

    monkeypatch.setattr(QFileDialog, "exec", lambda _: bool(given.paths))
    monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: list(map(str, given.paths)))
    monkeypatch.setattr(QMessageBox, "exec", ask)
    return given


@pytest.fixture
def new_window(qtbot, answers):
    """Opens windows, and checks at the end that they leave no thread behind."""
    windows = []

    def make():
        windows.append(window := MainWindow())
        window.resize(1366, 768)
        window.show()
        qtbot.waitExposed(window)
        return window

    yield make
    answers.button = QMessageBox.StandardButton.Discard
    for window in windows:
        window.close()
        window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert not [own.name for own in threading.enumerate() if own.name.startswith("localid")]


@pytest.fixture
def window(new_window):
    return new_window()


@pytest.fixture
def example(window):
    """A window with the simulated heat exchanger open."""
    click(window.start_page.examples[0])
    settle(window)
    return window

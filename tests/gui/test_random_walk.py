"""A seeded monkey at the window. pytest-qt fails it on any exception in a slot or a job."""

import os
import random
from functools import partial

import numpy as np
from PySide6.QtCore import QCoreApplication, QEvent, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QDialog,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QSlider,
    QSpinBox,
    QTabWidget,
    QWidget,
)

from gui.widgets.controls import Choice
from gui.widgets.plot import Plot
from tests.gui.driving import LEFT, import_file, settle, train, type_into, wait_until
from tests.samples import linear_plant, piecewise_plant, write_log

ACTIONS = 2000
TEXTS = ["", "0", "1", "2", "3", "1-2", "0-4", "none", "-1", "0.3", "1e99", "nan", "<b>", "u(t-1)"]
KEYS = [Qt.Key.Key_Plus, Qt.Key.Key_Minus, Qt.Key.Key_Left, Qt.Key.Key_Home]
PATIENCE = 30  # turns of the event loop before the monkey presses Stop


def moves(window, rng):
    """One callable for each thing that a user could do now."""
    seen = [own for own in window.findChildren(QWidget) if own.isVisible() and own.isEnabled()]
    scope = next((own for own in seen if isinstance(own, QDialog)), window)

    def usable(kind):
        return [own for own in seen if isinstance(own, kind) and own.window() is scope]

    def pick(choice):
        choice.setCurrentIndex(rng.randrange(choice.count()))
        choice.chosen.emit()

    def poke(view):
        area = view.viewport()
        place = area.rect().topLeft() + type(area.pos())(rng.randrange(60), rng.randrange(120))
        QTest.mouseClick(area, LEFT, pos=place)

    def press(button):
        if isinstance(button, QPushButton) and button.menu():
            rng.choice(button.menu().actions()).trigger()
        else:
            button.click()

    found = [partial(press, own) for own in usable(QAbstractButton)] * 2
    found += [partial(pick, own) for own in usable(Choice) if own.count()] * 2
    for own in usable(QTabWidget) * 4:
        found.append(partial(own.setCurrentIndex, rng.randrange(own.count())))
    found += [partial(type_into, own, rng.choice(TEXTS)) for own in usable(QLineEdit)]
    found += [
        partial(own.setValue, rng.randrange(12)) for own in usable(QSpinBox) + usable(QSlider)
    ]
    found += [partial(QTest.keyClick, own, rng.choice(KEYS)) for own in usable(Plot)[:2]]
    found += [partial(poke, own) for own in usable(QAbstractItemView)]
    if scope is not window:
        return [*found, scope.reject]
    rare = ("Quit", "New project", "Write report", "Manual")
    menu = [own for name, own in window.menus.actions.items() if name not in rare]
    return found + [own.trigger for own in rng.sample(menu, 2)]


def test_a_random_walk_raises_nothing_and_leaks_no_thread(window, answers, tmp_path):
    rng = random.Random(int(os.environ.get("WALK_SEED", "0")))
    (u, y), (v, w) = piecewise_plant(300), linear_plant(300, noise=0.02)
    y[40:42] = y[100:130] = np.nan
    log = write_log(tmp_path / "log.csv", time=np.arange(300), u=u, y=y, v=v, w=w)
    import_file(window, log)
    train(window, "mixture")
    for _ in range(ACTIONS):
        answers.paths = rng.choice([[], [tmp_path / "p.h5"], [tmp_path / "p.h5"], [log]])
        answers.button = rng.choice(
            [QMessageBox.StandardButton.Save, QMessageBox.StandardButton.Cancel]
        )
        rng.choice(moves(window, rng))()
        turns = iter(range(rng.choice([0, PATIENCE])))
        wait_until(lambda turns=turns: not window.session.jobs.running or next(turns, None) is None)
        if rng.random() < 0.1:
            window.job_bar.stop_job()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    for job in window.session.jobs.running:
        job.stop()
    settle(window)
    QApplication.processEvents()
    assert window.isVisible()

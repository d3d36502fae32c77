"""A seeded monkey at the window. pytest-qt fails it on any exception in a slot or a job.

The monkey also decides when each job runs, so a seed gives the same walk on every machine.
"""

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

from gui import jobs
from gui.folders import preferences
from gui.pages import PAGES
from gui.widgets.controls import Choice, Notice
from gui.widgets.plots.plot import Plot
from tests.gui.driving import (
    LEFT,
    click,
    import_file,
    open_page,
    settle,
    train,
    type_into,
    wait_until,
)
from tests.gui.pacing import hold_every_job
from tests.samples import linear_plant, piecewise_plant, write_log

ACTIONS = int(os.environ.get("WALK_ACTIONS", "400"))
PAINTED_EVERY = 10  # actions; painting would take a quarter of the time
TEXTS = ["", "0", "1", "2", "3", "1-2", "0-4", "none", "-1", "0.3", "1e99", "nan", "<b>", "u(t-1)"]
KEYS = [Qt.Key.Key_Plus, Qt.Key.Key_Minus, Qt.Key.Key_Left, Qt.Key.Key_Home]
DIRECT = Qt.FindChildOption.FindDirectChildrenOnly
TOO_LONG = ("Identify", "MLP", "Study")  # jobs that the monkey stops rather than waits for


def within_reach(parent):
    for own in parent.findChildren(QWidget, options=DIRECT):
        if own.isVisible() and own.isEnabled():
            yield own
            if not isinstance(own, Plot | Choice | QAbstractButton):
                yield from within_reach(own)


def moves(window, rng):
    """One callable for each thing that a user could do now."""
    dialogs = window.findChildren(QDialog, options=DIRECT)
    scope = next((own for own in dialogs if own.isVisible()), window)
    seen = list(within_reach(scope))

    def usable(kind):
        return [own for own in seen if isinstance(own, kind)]

    def pick(choice):
        enabled = [at for at in range(choice.count()) if choice.model().item(at).isEnabled()]
        choice.setCurrentIndex(rng.choice(enabled))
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
    return [*found, window.files.recovery._write] + [own.trigger for own in rng.sample(menu, 2)]


def run_jobs(running, released):
    """One at a time, those that their results start included."""
    while running:
        job = running[0]
        if job.title in TOO_LONG:
            job.stop()
        else:
            released.add(job)
        wait_until(lambda job=job: job not in running)


def state_of_pages(window):
    """Whatever a user can type, choose, arm, zoom or be told, on each page."""
    readings = {
        QLineEdit: QLineEdit.text,
        Choice: Choice.currentText,
        QAbstractButton: lambda own: (own.isChecked(), own.isEnabled()),
        QSlider: QSlider.value,
        QTabWidget: QTabWidget.currentIndex,
        Notice: Notice.text,
    }
    state = {}
    for title, _, _ in PAGES:
        page = open_page(window, title)
        for kind, read in readings.items():
            state[title, kind] = [read(own) for own in page.findChildren(kind)]
        plots = [own for own in page.findChildren(Plot) if own.isVisible()]
        state[title, Plot] = [
            (own.panel.x_label, own.panel.y_label, own.panel.title, own.box.autoRangeEnabled()[1])
            for own in plots
        ]
    return state


def walk(window, answers, rng, log, monkeypatch):
    monkeypatch.setattr(jobs, "_OVERDUE_MS", 0)
    window.session.jobs._timer.setInterval(1)
    running, released = window.session.jobs.running, hold_every_job(monkeypatch)
    for action in range(ACTIONS):
        window.setUpdatesEnabled(action % PAINTED_EVERY == 0)
        answers.paths = rng.choice([[], [log.with_name("p.h5")], [log.with_name("p.h5")], [log]])
        answers.button = rng.choice(
            [QMessageBox.StandardButton.Save, QMessageBox.StandardButton.Cancel]
        )
        rng.choice(moves(window, rng))()
        if rng.random() < 0.1:
            window.job_bar.stop_job()
        wait_until(lambda: not any(job.stopping for job in running))
        if rng.random() < 0.5:
            run_jobs(running, released)
        QApplication.processEvents()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    window.setUpdatesEnabled(True)
    run_jobs(running, released)


def test_a_random_walk_raises_nothing_and_leaks_no_thread_and_no_state(
    window, answers, tmp_path, monkeypatch
):
    rng = random.Random(int(os.environ.get("WALK_SEED", "0")))
    (u, y), (v, w) = piecewise_plant(300), linear_plant(300, noise=0.02)
    y[40:42] = y[100:130] = np.nan
    columns = {"time": np.arange(300), "u": u, "y": y, "v": v, "w": w}
    log = write_log(tmp_path / "log.csv", **columns)
    import_file(window, log)
    untouched = state_of_pages(window)
    train(window, "mixture")
    (studies := open_page(window, "Studies")).repeats.setValue(2)
    click(studies.run)
    settle(window)
    with monkeypatch.context() as pacing:
        walk(window, answers, rng, log, pacing)
    assert window.isVisible()
    for dialog in window.findChildren(QDialog):
        dialog.reject()
    preferences().clear()  # what they hold is meant to last
    answers.button = QMessageBox.StandardButton.Discard
    window.menus.actions["New project"].trigger()
    import_file(window, write_log(log, **columns))  # the monkey may have saved over it
    assert state_of_pages(window) == untouched

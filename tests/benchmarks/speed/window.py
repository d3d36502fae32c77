"""The window's longest stall during each action, by a heartbeat timer; its start; and Stop.

A stall is given by the clock, which needs an idle machine, and in the processor time of the
window's own thread, which does not.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QTabWidget

from engine.training.recipe import Recipe
from gui.application import prepare_process
from gui.pages import PAGES
from gui.shell.window import MainWindow
from projects.document import Project
from projects.operations import train_model
from tests.benchmarks.speed.timing import ROOT, best_of, show, write_long_log
from tests.gui.driving import (
    choose,
    click,
    import_dialog,
    open_page,
    open_tab,
    settle,
    train,
    wait_until,
)

SIZES = ((4000, 2), (1_000_000, 4))  # rows and channels
IDENTIFY_SECONDS = 5  # how long it is watched before it is stopped
EMPTY_PLOT = """
import os, pyqtgraph as pg
app = pg.mkQApp(); plot = pg.PlotWidget(); plot.show(); app.processEvents(); os._exit(0)
"""
WORKBENCH = """
import os, main
from PySide6.QtWidgets import QApplication
QApplication.exec = lambda app: (app.processEvents(), os._exit(0))
main.main()
"""


class Heartbeat:
    def __init__(self, window):
        self.window = window
        self.beats = []
        self.timer = QTimer(interval=0)  # once in each turn of the event loop
        self.timer.timeout.connect(self.beat)
        self.timer.start()

    def beat(self):
        self.beats.append((time.perf_counter(), time.thread_time()))

    def during(self, name, action, *arguments):
        self.beats = []
        self.beat()
        action(*arguments)
        settle(self.window)
        seconds = time.perf_counter() - self.beats[0][0]
        pause(0.02)
        stalls = np.diff(self.beats, axis=0).max(axis=0)
        show(name, seconds, *(round(1e3 * stall) for stall in stalls))


def pause(seconds):
    until = time.perf_counter() + seconds
    wait_until(lambda: time.perf_counter() > until)


def pan_and_zoom(plot):
    for key in [Qt.Key.Key_Plus, Qt.Key.Key_Right, Qt.Key.Key_Left] * 5 + [Qt.Key.Key_Home]:
        QTest.keyClick(plot, key)
        QApplication.processEvents()


def stop_after(window, seconds, button):
    """The wait from pressing Stop to the job's end."""
    click(button)
    pause(seconds)
    pressed = time.perf_counter()
    window.job_bar.stop_job()
    wait_until(lambda: not any(job.title for job in window.session.jobs.running))
    return time.perf_counter() - pressed


def every_view(window, during, title):
    during(f"Go to {title}", open_page, window, title)
    views = getattr(window.page(title), "views", None)
    for index in range(views.count()) if isinstance(views, QTabWidget) else ():
        if views.isTabVisible(index) and index != views.currentIndex():
            name = views.tabText(index)
            during(f"{title}: {name}", open_tab, window, views, name)


def whole_day(window, during, log):
    dialogs = []
    during("Read the log", lambda: dialogs.append(import_dialog(window, log)))
    during("Import and plot", click, dialogs[0].accept_button)
    data = window.page("Data")
    during("Plot all channels", data.channels.selectAll)
    during("16 pans and zooms", pan_and_zoom, data.signals.grid.plots[0])
    every_view(window, during, "Data")
    during("Identify, then Stop", stop_after, window, IDENTIFY_SECONDS, data.identify)
    for key in ("d-mksom", "mixture"):
        during(f"Train {key}", train, window, key)
    during("Tune", click, window.page("Train").tune)
    for title, _, _ in PAGES[2:]:
        every_view(window, during, title)
    studies = open_page(window, "Studies")
    choose(studies.recipe.method, "arx")
    studies.repeats.setValue(2)
    during("Study of 2 runs", click, studies.run)
    for name in ("Export model code", "Export controller code", "Type in a model", "Manual"):
        during(name, window.menus.actions[name].trigger)
        for dialog in window.findChildren(QDialog):
            dialog.reject()
    window.files.path = log.with_suffix(".h5")
    during("Save", window.files.save)
    during("Open", window.files.open, window.files.path)
    for title, _, _ in PAGES:
        during(f"Go to {title}, after Open", open_page, window, title)


def stopping(window):
    studies = open_page(window, "Studies")
    studies.repeats.setValue(1000)
    show("Stop a study", stop_after(window, 0.5, studies.run))
    page = open_page(window, "Train")
    for key in ("d-mksom", "mlp", "auto"):
        choose(page.form.method, key)
        show(f"Stop {key}", stop_after(window, 0.7, page.train))
        settle(window)


def cost_of_watching(window):
    page = open_page(window, "Train")
    recipe = Recipe("d-mksom", {"epochs": 2500})
    plain, watched = best_of(
        2,
        lambda: train_model(window.session.dataset, recipe),
        lambda: (page.train_with(recipe), wait_until(page.train.isEnabled)),
    )
    settle(window)
    show("D-MKSOM with live plots, over headless", watched / plain)


def start_up():
    def start(code):
        subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, capture_output=True)

    ours, empty = best_of(3, partial(start, WORKBENCH), partial(start, EMPTY_PLOT))
    show("Start [s]", ours, "an empty pyqtgraph plot", empty, f"{ours / empty:.2f} times")


def run():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LOCALID_HOME"] = folder
        start_up()
        application = QApplication([])
        prepare_process()
        window = MainWindow()
        window.resize(1366, 768)
        window.show()
        pause(0.05)
        during = Heartbeat(window).during
        show("", "Time [s]", "Longest stall [ms]", "In processor time [ms]")
        during("Warm-up", lambda: (window.warm_up(), pause(2)))
        for rows, channels in SIZES:
            show(f"{rows:,} rows of {channels} channels")
            log = write_long_log(Path(folder) / f"{rows}.csv", rows, channels)
            during("New project", window.session.replace, Project())
            whole_day(window, during, log)
            if rows == SIZES[0][0]:
                cost_of_watching(window)
        stopping(window)
        during("Change the theme", window.set_theme, "dark")
        window.session.jobs.close()
        application.quit()

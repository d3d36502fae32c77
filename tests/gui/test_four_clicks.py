"""From a step test's file to gains in the user's own form."""

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from gui.shell.import_dialog import ImportDialog
from tests.gui.driving import LEFT, click, settle, wait_until
from tests.samples import write_log

GAIN = 1.5
LAG = 40.0
DEAD_TIME = 8.0


def drop(window, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    for event in (QDragEnterEvent, QDropEvent):
        how = Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier
        QApplication.sendEvent(window, event(QPointF(400, 300), *how))
    wait_until(lambda: window.findChild(ImportDialog), seconds=60)
    settle(window)


def test_a_dropped_step_test_gives_gains_in_the_parallel_form(window, tmp_path):
    time = np.arange(400.0)
    rise = 1 - np.exp(-np.maximum(time - 50 - DEAD_TIME, 0) / LAG)
    noise = np.random.default_rng(0).normal(0, 0.05, len(time))
    columns = {"valve": 40.0 + 10 * (time >= 50), "temperature": 60 + 10 * GAIN * rise + noise}
    drop(window, write_log(tmp_path / "step.csv", time=time, **columns))
    for button in (
        lambda: window.findChild(ImportDialog).accept_button,
        lambda: window.page("Data").identify,
        lambda: window.page("Train").tune,
        lambda: window.page("Control").settings_form.shortcuts.buttons["Parallel"],
    ):
        assert button().property("role") == "primary" or button().text() == "Parallel"
        click(button())
        settle(window)
    panel = window.page("Control").gains
    assert panel.isVisible() and "Ki" in panel.headings[1].text()
    assert window.session.controller.name == "PI of temperature by valve, step"
    kp, ki = (float(field.text()) for field in panel.fields["Proposed"][:2])
    s = 1j * np.geomspace(1e-4, 3, 2000)
    loop = (kp + ki / s) * GAIN * np.exp(-DEAD_TIME * s) / (LAG * s + 1)
    assert abs(1 / (1 + loop)).max() < 1.7  # on the true plant, with the very numbers shown
    assert ki == pytest.approx(1 / (2 * GAIN * DEAD_TIME), rel=0.8)  # of the order of SIMC's

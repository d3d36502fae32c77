"""Starts Qt, and catches what nobody else does."""

import logging
import os
import sys
import traceback
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from gui import folders
from gui.shell.window import MainWindow


def prepare_process() -> None:
    os.environ["PYQTGRAPH_QT_LIB"] = os.environ["QT_API"] = "PySide6"
    # Painting enters Python hundreds of times, and each time waits this long for a busy worker.
    sys.setswitchinterval(0.0002)
    QApplication.setStyle("Fusion")
    QApplication.setApplicationName("LocalID")


def run_window(arguments: list[str]) -> int:
    application = QApplication(sys.argv[:1])
    prepare_process()
    window = MainWindow()
    report_errors_in(window)
    window.show()
    QTimer.singleShot(0, lambda: window.open_paths([Path(name) for name in arguments]))
    QTimer.singleShot(50, window.warm_up)
    return application.exec()


def report_errors_in(window: MainWindow) -> None:
    log, path = logging.getLogger("localid"), folders.home() / "localid.log"
    with suppress(OSError):  # the message in the window still has everything
        path.parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(path, "a", 1_000_000, 1, "utf-8", delay=True)
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        log.addHandler(handler)

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        details = "".join(traceback.format_exception(kind, error, trace))
        log.error("%s", details)
        summary = (
            f"Unexpected error: {error!r:.200}. The project is unharmed. Details are in {path}."
        )
        window.banner.say(summary, details)

    sys.excepthook = hook

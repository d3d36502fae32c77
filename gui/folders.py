"""Where the window keeps what is its own: preferences, recovery files and the log."""

import os
from pathlib import Path

from platformdirs import user_data_path
from PySide6.QtCore import QSettings


def home() -> Path:
    return Path(os.environ.get("LOCALID_HOME") or user_data_path("LocalID", appauthor=False))


def preferences() -> QSettings:
    return QSettings(str(home() / "preferences.ini"), QSettings.Format.IniFormat)

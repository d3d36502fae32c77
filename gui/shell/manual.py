"""The manual, in a window of its own."""

from pathlib import Path

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextDocument
from PySide6.QtWidgets import QDialog, QTextBrowser, QVBoxLayout, QWidget

from gui.widgets.controls import button, row

_PACKAGE = Path(__file__).resolve().parents[1]
_IMAGE_WIDTH = 820


def manual_folder() -> Path:
    """The wheel carries docs/ inside this package; a checkout has it at the top."""
    return next(own for own in (_PACKAGE / "manual", _PACKAGE.parent / "docs") if own.is_dir())


class _Browser(QTextBrowser):
    def loadResource(self, kind: int, name: QUrl | str) -> object:
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return super().loadResource(kind, name)
        image = QImage(str(manual_folder() / "images" / QUrl(name).fileName()))
        return image.scaledToWidth(_IMAGE_WIDTH, Qt.TransformationMode.SmoothTransformation)


class Manual(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("LocalID manual")
        self.resize(_IMAGE_WIDTH + 80, 680)
        self.browser = _Browser(openExternalLinks=True)
        self.browser.setToolTip("Follow a link to turn to that page")
        self.browser.setSource(QUrl.fromLocalFile(manual_folder() / "README.md"))
        back = button("Back", "The page before", self.browser.backward, "arrow-left")
        contents = button("Contents", "The list of pages", self.browser.home, "book-open-outline")
        layout = QVBoxLayout(self)
        layout.addWidget(row(back, contents, None))
        layout.addWidget(self.browser)

"""Colours, icons and the style sheet, in light and dark."""

from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPalette
from PySide6.QtWidgets import QApplication


@dataclass(frozen=True)
class Theme:
    window: str
    surface: str
    border: str
    text: str
    muted: str
    faded: str  # for what lies behind: raw data, the linear baseline
    accent: str
    good: str
    warning: str
    error: str
    series: tuple[str, ...]  # after Okabe and Ito, and Tol: distinct under colour blindness


LIGHT = Theme(
    *("#f3f5f8", "#ffffff", "#d5dae2", "#1d2530", "#5f6b7a", "#b0b9c5", "#1769c4"),
    *("#12805c", "#a86400", "#c4312b"),
    ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933"),
)
DARK = Theme(
    *("#1b1f26", "#232932", "#3a4350", "#e4e8ee", "#9aa6b5", "#5d6877", "#3d8be0"),
    *("#43c59a", "#e8b04a", "#f27a74"),
    ("#56b4e9", "#f0853c", "#2fc99c", "#e094c0", "#f0c442", "#8f9bff", "#ee6677", "#bbcc33"),
)
CHOICES = ("system", "light", "dark")
_current = LIGHT

_STYLE = """
QToolTip {{ color: {text}; background: {surface}; border: 1px solid {border}; padding: 4px; }}
QPushButton, QToolButton[role="button"] {{ background: {surface}; border: 1px solid {border};
    border-radius: 5px; padding: 4px 10px; }}
QPushButton:hover, QPushButton:focus, QToolButton[role="button"]:hover,
QToolButton[role="button"]:focus {{ border-color: {accent}; }}
QPushButton:checked {{ background: {tint}; border-color: {accent}; }}
QPushButton:disabled {{ color: {faint}; }}
QPushButton[role="primary"] {{ background: {accent}; border-color: {accent}; color: white;
    font-weight: 600; padding: 7px 14px; }}
QPushButton[role="primary"]:focus {{ border-color: {text}; }}
QPushButton[role="primary"]:disabled {{ background: {border}; border-color: {border};
    color: {muted}; }}
QPushButton[role="card"] {{ border-radius: 8px; }}
QLabel[role="strong"] {{ font-weight: 600; }}
QToolButton[role="fold"] {{ border: 1px solid transparent; color: {muted}; padding: 2px 0; }}
QToolButton[role="fold"]:focus {{ color: {accent}; }}
QLabel[role="heading"] {{ font-weight: 600; padding-top: 8px; }}
QLabel[role="title"] {{ font-size: 26pt; font-weight: 300; }}
QLabel[role="muted"] {{ color: {muted}; }}
QLabel[role="empty"] {{ color: {muted}; font-size: 12pt; padding: 40px; }}
QLabel[tone] {{ background: {surface}; border: 1px solid {border}; border-left: 4px solid {accent};
    padding: 5px 8px; }}
QLabel[tone="good"] {{ border-left-color: {good}; }}
QLabel[tone="warning"] {{ border-left-color: {warning}; }}
QLabel[tone="error"] {{ border-left-color: {error}; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {border}; }}
QTabBar::tab {{ background: transparent; color: {muted}; padding: 5px 12px;
    border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {text}; border-bottom-color: {accent}; }}
QTabBar::tab:selected:focus, QTabBar::tab:hover {{ color: {accent}; }}
QTabBar#pages::tab {{ padding: 8px 16px; font-weight: 600; }}
QTreeView, QTableView, QListView, QPlainTextEdit, QTextBrowser {{ border: 1px solid {border};
    gridline-color: {window}; }}
QTreeView:focus, QTableView:focus, QListView:focus, QPlainTextEdit:focus {{
    border-color: {accent}; }}
QTableView::item {{ padding: 0 3px; }}
QTableView::item:selected, QListView::item:selected, QTreeView::item:selected {{
    background: {tint}; color: {text}; }}
QGraphicsView {{ border: none; border-left: 2px solid {surface}; }}
QGraphicsView:focus {{ border-left-color: {accent}; }}
QTreeView::item {{ padding: 3px 0; }}
QHeaderView::section {{ background: {window}; color: {muted}; border: none;
    border-bottom: 1px solid {border}; padding: 3px 6px; }}
QScrollArea {{ border: none; }}
QSplitter::handle {{ background: transparent; }}
QStatusBar {{ border-top: 1px solid {border}; }}
QStatusBar::item {{ border: none; }}
QProgressBar {{ border: none; background: {border}; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
"""


def current() -> Theme:
    return _current


def series(index: int) -> str:
    return _current.series[index % len(_current.series)]


def translucent(colour: str, opacity: float) -> QColor:
    shade = QColor(colour)
    shade.setAlphaF(opacity)
    return shade


def icon(name: str, colour: str | None = None) -> QIcon:
    """A Material Design icon. Its default grey reads on both themes."""
    import qtawesome

    found: QIcon = qtawesome.icon(f"mdi6.{name}", color=colour or "#7b8898")
    return found


def logo() -> QIcon:
    return QIcon(str(Path(__file__).with_name("icon.svg")))


def apply(choice: str) -> None:
    """`choice` is one of `CHOICES`."""
    global _current
    system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = _current = DARK if choice == "dark" or (choice == "system" and system_dark) else LIGHT
    role, palette = QPalette.ColorRole, QPalette(QColor(theme.surface), QColor(theme.window))
    for colour, roles in (
        (theme.surface, (role.Base, role.ToolTipBase)),
        (theme.window, (role.AlternateBase,)),
        (theme.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Link, role.Accent)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for own in roles:
            palette.setColor(own, QColor(colour))
    faint, tint = translucent(theme.muted, 0.6), translucent(theme.accent, 0.18)
    for own in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, own, faint)
    application, argb = QApplication.instance(), QColor.NameFormat.HexArgb
    assert isinstance(application, QApplication)
    style = _STYLE.format(**vars(theme), faint=faint.name(argb), tint=tint.name(argb))
    if style != application.styleSheet():
        application.setStyleSheet("")  # replacing a sheet takes Qt three times as long
        application.setPalette(palette)
        application.setStyleSheet(style)

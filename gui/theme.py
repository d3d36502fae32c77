"""Colours, icons and the style sheet, in light and dark."""

from dataclasses import dataclass
from pathlib import Path
from string import Template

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
    amber: str  # shades where a model is not backed by data
    series: tuple[str, ...]  # after Okabe and Ito, and Tol: distinct under colour blindness


LIGHT = Theme(
    *("#f3f5f8", "#ffffff", "#d5dae2", "#1d2530", "#5f6b7a", "#b0b9c5", "#1769c4"),
    *("#12805c", "#a86400", "#c4312b", "#ffb000"),
    ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933"),
)
DARK = Theme(
    *("#1b1f26", "#232932", "#3a4350", "#e4e8ee", "#9aa6b5", "#5d6877", "#3d8be0"),
    *("#43c59a", "#e8b04a", "#f27a74", "#e8a317"),
    ("#56b4e9", "#f0853c", "#2fc99c", "#e094c0", "#f0c442", "#8f9bff", "#ee6677", "#bbcc33"),
)
CHOICES = ("system", "light", "dark")
_STYLE = Path(__file__).with_name("style")
_current = LIGHT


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
    return QIcon(str(_STYLE / "icon.svg"))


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
    style = Template((_STYLE / "sheet.qss").read_text(encoding="utf-8")).substitute(
        vars(theme), faint=faint.name(argb), tint=tint.name(argb), folder=_STYLE.as_posix()
    )
    if style != application.styleSheet():
        application.setStyleSheet("")  # replacing a sheet takes Qt three times as long
        application.setPalette(palette)
        application.setStyleSheet(style)

"""The Tab key's order. Qt's own is the order of creation, and many parts are made late."""

from collections.abc import Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QWidget


def move_focus(window: QWidget, forward: bool) -> bool:
    """Go to the next or the previous control, as they are laid out."""
    if not (stops := list(tab_stops(window))):
        return False
    now = window.focusWidget()
    place = stops.index(now) if now in stops else -1 if forward else 0
    reason = Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason
    stops[(place + (1 if forward else -1)) % len(stops)].setFocus(reason)
    return True


def tab_stops(parent: QWidget) -> Iterator[QWidget]:
    children = [own for own in parent.children() if isinstance(own, QWidget)]
    by_place = sorted(children, key=lambda own: (own.y(), own.x()))
    for own in dict.fromkeys([*_laid_out(parent.layout()), *by_place]):
        if own.isVisible() and own.isEnabled() and not own.isWindow():
            if own.focusPolicy() & Qt.FocusPolicy.TabFocus and not own.focusProxy():
                yield own
            yield from tab_stops(own)


def _laid_out(layout: QLayout | None) -> Iterator[QWidget]:
    for at in range(layout.count() if layout else 0):
        if layout and (item := layout.itemAt(at)):
            yield from [widget] if (widget := item.widget()) else _laid_out(item.layout())

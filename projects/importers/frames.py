"""Lines that a program printed around its values, such as `t=5, u: 1.2 V` or `[10:00:01] 1,2`.

The text that most lines have between their values is their frame. Taking it away leaves a table,
and its labels name the columns.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from projects.importers.cells import Kind
from projects.importers.inquiry import Inquiry
from projects.importers.rows import JUDGED_LINES, digits_in_values, last_lines, split_each
from projects.importers.settings import SEPARATORS
from projects.importers.units import is_unit

_STAMP = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{2,4}[ T])?\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M|Z)?"
_NUMBER = r"[-+]?\d+(?:[{}]\d+)?(?:[eE][-+]?\d+)?"
_ENDS_LABEL = r"""["']?[ ]?[:=]"""  # as the 1 in "Sensor 1: 20.5" does
_VALUE = {
    marks: re.compile(rf"(?<![\w.])(?:{_STAMP}|{_NUMBER.format(marks)}(?![\d.]|{_ENDS_LABEL}))")
    for marks in (".,", ".")
}
_UNIT = r"""[ ]?(?:[^\W\d_]|[°%*])[^\s\d,;:=|"'\])}]{0,11}"""
_BETWEEN_VALUES = re.compile(
    rf"""(?P<unit>{_UNIT})??
    (?P<text>(?:[ ,;:|\[\](){{}}<>"'$]|->){{0,12}}?
             (?:(?P<label>[^\W\d_][^,;:=|"']{{0,60}}?){_ENDS_LABEL}[ ]?["']?)?)""",
    re.VERBOSE,
)
_MOST_VALUES = 100


@dataclass(frozen=True)
class Frame:
    texts: tuple[str, ...]  # before each value and after the last; units stay with their values
    labels: tuple[str, ...]  # for each value; empty where it has none

    def removed_from(self, lines: list[str], inquiry: Inquiry) -> list[str]:
        """The lines with tabs between their values. Those that do not fit become remarks."""
        bare = []
        for count, line in enumerate(lines):
            if count % 5000 == 0:
                inquiry.tick()
            text = " ".join(line.split())
            if found := self._pattern.fullmatch(text):
                text = "\t".join(found.groups())
            elif text:
                text = f"# {text}"
            bare.append(text.replace('"', "") + "\n")
        return bare

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Any text may stand for a value, so that a header and failed readings fit too."""
        first, *between, last = (re.escape(text).replace(r"\ ", " ?") for text in self.texts)
        cells = (
            rf"(?>({_STAMP}|\S+(?:(?<=\d){_UNIT}(?= ))?) )"
            if text == " ?"
            else rf"(?>({_STAMP}|.*?){text})"
            for text in between
        )
        opening = first if self.labels[0] else f"(?:{first})?"
        return re.compile(f"{opening}{''.join(cells)}(.*?)(?:{last})?")


def find_frame(lines: list[str]) -> Frame | None:
    """None for an ordinary table."""
    last = last_lines(lines)
    for marks, value in _VALUE.items():
        frames = [_frame_of(line, value) for line in last]
        for frame, count in Counter(filter(None, frames)).most_common(1):
            if count < max(2, 0.6 * len(last)):
                continue
            if any(frame.labels) and all(frame.labels[1:]):
                return frame
            # Only labels can show that a comma between digits is a decimal mark.
            if marks == "." and (frame.labels[0] or not any(frame.labels)):
                framed = [line for line, own in zip(last, frames, strict=True) if own == frame]
                return None if _is_table(framed[-5:], lines) else frame
    return None


def _frame_of(line: str, value: re.Pattern[str]) -> Frame | None:
    gaps = value.split(" ".join(line.split()))
    if not 1 < len(gaps) <= _MOST_VALUES:
        return None
    texts, labels = [], []
    for place, gap in enumerate(gaps):
        word, _, rest = gap.lstrip().partition(" ")
        if place and is_unit(word) and rest[:1].isalpha():  # the C in "20 C Flow: 3"
            gap = " " + rest
        found = _BETWEEN_VALUES.fullmatch(gap)
        if not found or (found["unit"] and not place):
            return None
        texts.append(found["text"])
        labels.append((found["label"] or "").strip())
    # Values that touch, or that a colon joins, are parts of something else.
    if labels.pop() or {"", ":"} & {*texts[1:-1]}:
        return None
    return Frame(tuple(texts), tuple(labels))


def _is_table(sample: list[str], lines: list[str]) -> bool:
    """Whether some separator leaves every digit in a value, and tears no unit from its number."""
    digits = sum(map(str.isdigit, "".join(sample)))
    for separator in SEPARATORS.values():
        rows = split_each(sample, separator)
        if digits_in_values(rows) != digits:
            continue
        if separator != " " or not any(map(is_unit, rows[0].cells)):
            return True
        # A flag such as A is no unit if the header has a name for it.
        names = (Kind.TEXT,) * len(rows[0].kinds)
        return any(row.kinds == names for row in split_each(lines[:JUDGED_LINES], separator))
    return False

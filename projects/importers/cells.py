"""What a single cell spells: nothing, a number, a date or clock time, or words."""

import math
import re
import unicodedata
from enum import Enum

_SPELLINGS_OF_MISSING = (
    *("NaN", "-nan", "+nan", "NA", "N/A", "#N/A", "NaT", "Null", "None", "-", "--", "---", "?"),
    *("Bad", "Error", "Overflow", "ovf", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NV"),
)
MISSING = frozenset(f(word) for word in _SPELLINGS_OF_MISSING for f in (str, str.lower, str.upper))
_WORDS = {"true": 1.0, "false": 0.0, "on": 1.0, "off": 0.0, "wahr": 1.0, "falsch": 0.0}
_WORDS |= {sign + word: math.inf for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}


def _number_pattern(mark: str, grouping: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+)"
    return re.compile(rf"[+-]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[ed][+-]?\d+)?", re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_UNMISTAKABLE = re.compile(r"[+-]?\d+(?:[.,](?!\d{3}(?!\d))\d*)?(?:e[+-]?\d+)?", re.ASCII)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(MONTHS)})[a-z]*"
STAMP = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?:(?P<a>\d{{4}}|\d\d?|{_MONTH})(?P<mark>[-/.]|\ (?={_MONTH})|(?<=[a-z])\ )
       (?P<b>\d\d?|{_MONTH})(?:(?P=mark)|,\ )(?P<c>\d{{4}}|\d\d?)(?!\d))?
    (?:(?(a)[-T_,:\ ]+)(?P<hour>\d+)(?P<colon>(?(a)[:.]|:))(?P<minute>\d\d?)
       (?:(?P=colon)(?P<second>\d\d?))?
       (?:[.,:](?P<fraction>\d+))?[\ \u202f]?(?P<half>[ap]m)?\ ?(?:Z|[a-z]{{1,3}}T|UTC)?
       (?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?
    """,
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)


class Kind(Enum):
    EMPTY = "empty"
    NUMBER = "number"
    STAMP = "stamp"
    TEXT = "text"


def kind_of(cell: str) -> Kind:
    cell = cell.strip()
    if not cell:
        return Kind.EMPTY
    if cell in MISSING or readings(cell):
        return Kind.NUMBER
    return Kind.STAMP if stamp_in(cell) else Kind.TEXT


def stamp_in(cell: str) -> re.Match[str] | None:
    found = STAMP.fullmatch(cell.strip())
    return found if found and (found["a"] or found["hour"]) else None


def readings(cell: str) -> dict[str, float]:
    """The number that a cell spells, under each decimal mark with which it spells one."""
    text = cell.strip().lower()
    if _UNMISTAKABLE.fullmatch(text):  # the common case, kept quick
        number = float(text.replace(",", "."))
        return {mark: number for mark, other in (".,", ",.") if other not in text}
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if text in _WORDS:
        return dict.fromkeys(_NUMBER, _WORDS[text])
    text = text.removesuffix("%").rstrip()
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):
        text = "-" + text[:-1].removeprefix("(")
    return {
        mark: float(re.sub(rf"[^-+\de{mark}]", "", text.replace("d", "e")).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }

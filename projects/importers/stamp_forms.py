"""The ways in which dates and clock times are written.

Every form has the same groups. A date's parts are `a`, `b` and `c`, in an order yet to be found.
"""

import re

# How the months begin in English, German, French, Spanish, Italian, Dutch and Portuguese.
_MONTHS = (
    *("j[aä]n|ene|gen", "f[eé][bv]", "m[aä]r|mr[zt]|maa", "a[pvb]r", "ma[yig]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[cktu]t", "nov", "d[eéi][cz]"),
)
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_WEEKDAY = r"(?:(?:mo|tu|we|th|fr|sa|su|di|mi|do|so|lu|ma|me|je|ve)[a-z]{0,8}\.?,?\ )??"
_DATE = rf"""(?P<a>\d{{4}}|\d\d?|{_MONTH})(?P<mark>[-/.年]|\.?\ (?={_MONTH})|(?<=[a-z])\ |\.\ )
    (?P<b>\d\d?|{_MONTH})(?:(?P=mark)|月|,\ |(?<=[a-z])\.?[-\ ])(?P<c>\d{{4}}|\d\d?)(?!\d)日?"""
_ZONE = r"""(?:\ ?(?:(?P<utc>Z|UTC|GMT)|[a-z]{1,3}T|Uhr))?
    (?:\ ?(?P<sign>[+-])(?P<zone_hour>\d\d?)(?::?(?P<zone_minute>\d\d))?(?:\ [a-z]{3,4})?)?"""


def _clock(colon: str, hour: str = r"\d+") -> str:
    return rf"""(?P<hour>{hour})(?P<colon>{colon})(?P<minute>\d\d?)
        (?:(?P=colon)(?P<second>\d\d?))?(?:[.,:;](?P<fraction>\d+))?
        (?:[\ \u202f\xa0]?(?P<half>[ap])\.?[\ \xa0]?m\.?)?{_ZONE}"""


def _form(pattern: str) -> re.Pattern[str]:
    unused = (
        name for name in ("a", "b", "c", "mark", "days", "minus") if f"<{name}>" not in pattern
    )
    empty_groups = "".join(f"(?P<{name}>)" for name in unused)
    return re.compile(f"'?{pattern}{empty_groups}", re.VERBOSE | re.IGNORECASE | re.ASCII)


_TWO = r"\d\d"
_FORMS = (
    # 2024-03-01 10:00:00, or the date alone; a PLC may write DT# before it
    _form(rf"(?:L?DTL?\#)?{_WEEKDAY}{_DATE}(?:[-T_,:\ ]+{_clock('[-:._h]')})?"),
    # 10:00:00, 2 days 10:00:00, 2.10:00:00
    _form(rf"(?P<minus>-)?(?:(?P<days>\d+)(?:\ ?d(?:ays?)?,?\ |\.(?=\d\d:\d\d:)))?{_clock(':')}"),
    _form(rf"{_clock(':')},?\ +{_DATE}"),
    # 20240301T100000
    _form(rf"(?P<a>\d{{4}})(?P<b>\d\d)(?P<c>\d\d)(?:[T_]|\ (?=\d\d:)){_clock('[-:]?', _TWO)}"),
    # Fri Mar  1 10:00:00 2024
    _form(rf"{_WEEKDAY}(?P<a>{_MONTH})\ +(?P<b>\d\d?)\ {_clock(':')}\ (?P<c>\d{{4}})"),
)


def stamp_in(cell: str) -> re.Match[str] | None:
    """The parts of the date or clock time that the cell spells, if it does."""
    text = cell.strip()
    return next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)


def month_named(name: str) -> int:
    """1 for January."""
    return next(n for n, start in enumerate(_MONTHS, 1) if re.match(start, name, re.IGNORECASE))

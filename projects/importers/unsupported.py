"""Formats that are refused by name."""

import re

from engine.base.errors import Problem

_UNSUPPORTED = {
    "an HDF5 file": rb"\x89HDF",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "an archive": rb"PK\x03\x04|7z\xbc\xaf|Rar!\x1a|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "a ROS bag": rb"#ROSBAG|\x89MCAP",
    "a PX4 log": rb"ULog\x01",
    "a Vector BLF log": rb"LOGG\x90",
    "an SQLite database": rb"SQLite format",
    "an Arrow or Feather file": rb"ARROW1|FEA1",
    "a Python pickle": rb"\x80[\x04\x05]\x95",
    "a WAV file": rb"RIFF.{4}WAVE",
    "a PDF document": rb"%PDF-",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
}
# JSON with one flat object in each line is read like other lines of labelled values.
_UNSUPPORTED_TEXT = {
    "a JSON document": r'\[\s*[\[{]|\[[ \t]*\n|\{\s*"(?![^{}\[\]\n]*\},?[ \t]*(\n|$))',
    "an XML or HTML document": r"(?i)<(\?xml|!doctype|html|table)",
}


def refuse_other_format(start: bytes, name: str) -> None:
    """Raise a Problem that names the format of a binary file that has no reader."""
    for kind, pattern in _UNSUPPORTED.items():
        if re.match(pattern, start, re.DOTALL):
            raise _unsupported(name, kind)


def refuse_other_text(start: str, name: str) -> None:
    """Raise a Problem that names the format of a text that is no table."""
    for kind, pattern in _UNSUPPORTED_TEXT.items():
        if re.match(pattern, start.lstrip()):
            raise _unsupported(name, kind)


def _unsupported(name: str, kind: str) -> Problem:
    return Problem(
        f"{name} is {kind}, which LocalID does not read. Save the data as a table in CSV, Excel, "
        "MATLAB or Parquet format."
    )

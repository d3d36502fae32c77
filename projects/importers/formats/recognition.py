"""Tells a file's format from its first bytes and its ending."""

import codecs
from importlib import import_module
from pathlib import Path

from engine.base.errors import Problem
from projects.importers.context import ImportContext
from projects.importers.limits import check_bytes
from projects.importers.logged import LoggedSignal
from projects.importers.unsupported import refuse_other_format

_TEXT = "text.reading"
_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".lvm", ".log", ".asc", ".gz"), _TEXT),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "formats.excel"),
    **dict.fromkeys((".mf4", ".mdf"), "formats.mdf"),
    **dict.fromkeys((".npz", ".npy"), "formats.npz"),
    ".mat": "formats.matlab",
    ".parquet": "formats.parquet",
    ".tdms": "formats.tdms",
}
SUFFIXES = tuple(_READERS)
# How files begin, whatever their ending.
_SIGNATURES = {
    b"# Created by Octave": "formats.octave",
    b"MATLAB 5.0 MAT-file": "formats.matlab",
    b"MATLAB 7.3 MAT-file": "formats.matlab",
    b"MDF     ": "formats.mdf",
    b"PAR1\x15": "formats.parquet",
    b"TDSm": "formats.tdms",
}


def read_signals(source: Path | str, context: ImportContext) -> list[LoggedSignal]:
    """The channels of a file, or of pasted text."""
    if isinstance(source, str):
        from projects.importers.text.reading import read_pasted

        return read_pasted(source, context)
    size = source.stat().st_size
    if size == 0:
        raise Problem(f"{context.name} is empty.")
    check_bytes(size)
    reader = import_module(f"projects.importers.{_reader_for(source)}")
    signals: list[LoggedSignal] = reader.read(source, context)
    return signals


def _reader_for(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(200)
    for signature, reader in _SIGNATURES.items():
        if start.startswith(signature):
            return reader
    reader = _READERS.get(path.suffix.lower(), _TEXT)
    # Loggers call text .xls so that Excel opens it, and MATLAB's save -ascii calls it .mat.
    is_text = b"\0" not in start or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_text and reader in ("formats.excel", "formats.matlab"):
        return _TEXT
    if reader == _TEXT:
        refuse_other_format(start, path.name)
    return reader

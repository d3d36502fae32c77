"""Reads logs as instruments and tools save them. Parsing libraries load on first use.

A reader in `text` or `formats` gives `LoggedSignal`s, which `assembly` puts on the rows of a `Log`.
Every choice is a field of `ImportSettings`, guessed in `ImportContext.settle` only if the user gave
none. Reading with the recorded settings must give the same log. A new format is a module with
`read(path, context)` in `formats/recognition.py`; a vendor's header goes in `text/profiles.py`.
"""

from projects.importers.formats.recognition import SUFFIXES
from projects.importers.reading import Preview, preview_log, read_held_out, read_log, read_text
from projects.importers.settings import Ambiguous, ImportSettings

__all__ = [
    "SUFFIXES",
    "Ambiguous",
    "ImportSettings",
    "Preview",
    "preview_log",
    "read_held_out",
    "read_log",
    "read_text",
]

"""A table's columns, whichever kind of file they came from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Array
from engine.errors import Problem
from projects.importers.inquiry import listed

Texts = NDArray[np.object_]  # strings, and NaN for empty cells


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    unit: str = ""
    numbers: Array | None = None
    texts: Texts | None = None  # given exactly when `numbers` is not
    holds_stamps: bool = False  # the texts are dates or clock times
    named: bool = True  # by the file, as opposed to by its place


def column_named(name: str, columns: Sequence[Column]) -> Column:
    for column in columns:
        if column.name == name:
            return column
    raise Problem(f"There is no column '{name}'. There are {listed([c.name for c in columns])}.")

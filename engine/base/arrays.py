"""Array types, and the base class that keeps a record's arrays read-only."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]  # always float64; numpy's own annotations lose track of that
Single = NDArray[np.float32]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
S = TypeVar("S", bound=np.generic)


class Frozen:
    """Base of frozen dataclasses with arrays, which snapshots and threads can then share."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, np.ndarray):
                    item.flags.writeable = False


def with_ones(rows: Array) -> Array:
    """Append the constant regressor."""
    return np.column_stack([rows, np.ones(len(rows))])


def thinned(count: int, most: int) -> slice:
    """An even selection of at most `most` out of `count` rows."""
    return slice(0, count, max(1, -(-count // most)))


def chunks(count: int, size: int) -> list[slice]:
    """Consecutive slices that keep temporary arrays small and let a job stop in between."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def readonly(array: NDArray[S]) -> NDArray[S]:
    """A contiguous read-only view. numba compiles once per layout and writability."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def varies(values: Array) -> Mask:
    """For each column, whether it changes by more than rounding."""
    return np.asarray(np.ptp(values, axis=0) > 8 * np.spacing(np.abs(values).max(axis=0)))


def runs_of(mask: Mask) -> Indices:
    """(runs, 2): the start of each run of true values, and the first place after it."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)

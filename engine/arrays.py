"""Array types, and the base class that keeps a record's arrays read-only."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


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

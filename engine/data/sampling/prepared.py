"""An evenly sampled stretch, with its ties to the raw rows it was made from."""

import math
from dataclasses import dataclass

import numpy as np

from engine.base.arrays import Array, Indices, Mask


@dataclass(frozen=True, eq=False)
class Prepared:
    values: Array  # (samples, channels)
    measured: Mask  # (samples,), false where a gap was bridged, or at a filter's ends
    start: float  # the first sample's time since its run began
    sample_time: float
    # Interpolation and filters look ahead. `known` is the last raw row whose estimated channels
    # went into each sample, so a prediction of a raw row can start from samples blind to it.
    known: Indices
    positions: Array  # (raw rows,): where each lies among the samples
    removed: Array  # (2, channels): the offset and the slope in time that were subtracted

    @property
    def time(self) -> Array:
        return self.start + self.sample_time * np.arange(len(self.values))

    def origins(self, horizon: float, initial: int) -> Indices:
        """For each raw row, the last sample that is blind to it and at least `horizon` before it.

        Whatever the horizon, the first `initial` raw rows may be seen.
        """
        rows = np.arange(len(self.positions))
        if np.array_equal(self.known, rows) and np.array_equal(self.positions, rows):
            return np.maximum(rows - max(math.ceil(horizon), 1), initial - 1)
        allowed = np.searchsorted(self.positions, self.positions - horizon, "right")
        seen = np.maximum(np.minimum(allowed, rows), initial)
        return np.asarray(np.maximum(np.searchsorted(self.known, seen) - 1, 0))

    def removed_at_rows(self, columns: list[int]) -> Array:
        """(raw rows, columns): what to add to get back to engineering units."""
        time = self.start + self.sample_time * self.positions
        restored: Array = self.removed[0, columns] + time[:, None] * self.removed[1, columns]
        return restored

"""An evenly sampled stretch, with its ties to the raw rows it was made from."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array, Indices, Mask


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

    def removed_at_rows(self, columns: list[int]) -> Array:
        """(raw rows, columns): what to add to get back to engineering units."""
        time = self.start + self.sample_time * self.positions
        restored: Array = self.removed[0, columns] + time[:, None] * self.removed[1, columns]
        return restored

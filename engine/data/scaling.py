"""Each channel's affine map from engineering units to the scale that forms work in."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.base.arrays import Array, Frozen, varies
from engine.base.errors import Problem
from engine.data.signals import Signals


@dataclass(frozen=True, eq=False)
class Scaling(Frozen):
    centre: Array  # (channels,)
    spread: Array
    low: Array  # the range that the training data covered
    high: Array

    def apply(self, values: Array) -> Array:
        # numpy's inner loop is slow along a short row, so a few channels are taken one by one.
        order: Literal["C", "F"] = "F" if len(self.centre) < 4 else "C"
        scaled = np.empty(values.shape)
        np.subtract(values, self.centre, out=scaled, order=order)
        return np.divide(scaled, self.spread, out=scaled, order=order)

    def undo(self, scaled: Array) -> Array:
        return scaled * self.spread + self.centre


def learn_scaling(signals: Signals, kind: str = "range") -> Scaling:
    """Map the training rows to [-1, 1] ("range") or to zero mean and unit variance."""
    if not signals.training:
        raise Problem("No samples are marked for training. Mark a training range.")
    # numpy is slow to reduce down the columns of a narrow table.
    by_channel = np.concatenate([record.values for record in signals.training]).T.copy()
    low, high = by_channel.min(axis=1), by_channel.max(axis=1)
    for channel, least, most in zip(signals.channels, low, high, strict=True):
        if not varies(np.array([least, most])):
            raise Problem(
                f"Channel '{channel.name}' is constant ({most:g}) in the training data, so "
                "nothing can be learnt from it. Leave it out, or train on a range where it varies."
            )
    if kind == "standard":
        return Scaling(by_channel.mean(axis=1), by_channel.std(axis=1), low, high)
    return Scaling((low + high) / 2, (high - low) / 2, low, high)

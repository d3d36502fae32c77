"""Stretches in which a sensor or a logger repeated its last value."""

from collections.abc import Sequence

import numpy as np

from engine.base.arrays import Array, Indices, Mask
from engine.data.signals import Role

SHORTEST_FREEZE = 20
_FLANK = 12  # steps beside a hold that show how the channel normally moves
_MANY_CHANGES = 30  # more than the levels of a plant without lag and noise
_LARGE_MOVE = 0.4  # of an input's range
_SMALL_MOVE = 0.05


def frozen_values(values: Array, role: Role) -> Mask:
    """The repeats in each long hold that no settling, sticking, end stop or operator explains."""
    frozen = np.zeros(len(values), bool)
    starts, lengths = holds(values)
    usual = np.quantile(lengths, 0.9, method="lower")
    low = values.min()
    high = values.max()
    long = lengths >= max(SHORTEST_FREEZE, 3 * usual)
    long &= starts > _FLANK
    if role == "output" and len(starts) > _MANY_CHANGES:
        hold = _before_lone_jump(values, starts)
        if hold is not None and long[hold]:
            frozen[starts[hold] + 1 : starts[hold + 1]] = True
    long &= (low < values[starts]) & (values[starts] < high)  # an end stop is left without a jump
    # Only a channel that was changing in most rows can be seen to stop.
    long &= lengths >= 10 * usual
    long &= (starts - np.roll(starts, 4) <= 8) & (np.arange(len(starts)) >= 4)
    if not long.any():
        return frozen
    resolution = np.abs(np.diff(values[starts])).min()
    for start, length in zip(starts[long], lengths[long], strict=True):
        stop = start + length
        before = np.diff(values[start - _FLANK - 1 : start])
        after = np.diff(values[stop : stop + _FLANK + 1])
        typical = max(np.abs(before).mean(), resolution)
        entry = abs(values[start] - values[start - 1])
        leaving = abs(values[stop] - values[start]) if stop < len(values) else 0.0
        catches_up = leaving > 5 * max(typical, np.abs(after[:3]).max(initial=0))
        noisy_before = _is_noisy(before, resolution)
        noisy_after = len(after) == _FLANK and _is_noisy(after, resolution)
        noisy = noisy_before and (noisy_after or len(after) < _FLANK)
        if role == "output":
            moving = np.abs(before[-3:]).min() > max(1e-4 * (high - low), 1.5 * resolution)
            frozen[start + 1 : stop] |= noisy or (
                catches_up and (moving or noisy_before or noisy_after)
            )
        elif entry < 5 * typical:
            # A controller in manual holds its output too, but it starts again without a bump.
            frozen[start + 1 : stop] = noisy and (catches_up or role == "disturbance")
    return frozen


def unresponsive(values: Array, inputs: Sequence[Array]) -> Mask:
    """The repeats in the one hold of an output that outlasts large moves of all its inputs.

    A dead time, a dead band or a coarse sensor would keep other moves waiting about as long.
    """
    frozen = np.zeros(len(values), bool)
    starts, lengths = holds(values)
    moving = [own for own in inputs if np.ptp(own)]
    if not moving or len(starts) <= _MANY_CHANGES or lengths[1:].max() < SHORTEST_FREEZE:
        return frozen
    levels = values[starts]
    # At an end stop or a standstill, a plant may ignore any move.
    free = (values.min() < levels) & (levels < values.max()) & (levels != 0)
    waits = np.min([_waits(own, starts, lengths, _LARGE_MOVE) for own in moving], axis=0) * free
    hold = int(waits[1:].argmax()) + 1
    others = np.max([_waits(own, starts, lengths, _SMALL_MOVE) for own in moving], axis=0)
    others[1:] *= free[1:]
    others[hold] = 0
    steps = np.abs(np.diff(levels))
    fades = steps[hold - 1 : hold + 1].max() < 1.5 * steps.min()  # below the sensor's resolution
    if waits[hold] >= max(SHORTEST_FREEZE, 3 * others.max()) and not fades:
        frozen[starts[hold] + 1 : starts[hold] + lengths[hold]] = True
    return frozen


def _waits(cause: Array, starts: Indices, lengths: Indices, share: float) -> Indices:
    """How many rows each hold goes on after an input has moved by a share of its range."""
    moved = np.abs(cause - np.repeat(cause[starts], lengths)) > share * np.ptp(cause)
    rows_left = np.repeat(starts + lengths, lengths) - np.arange(len(cause))
    return np.asarray(np.maximum.reduceat(rows_left * moved, starts))


def holds(values: Array) -> tuple[Indices, Indices]:
    """The start and length of each run of equal values."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan))
    return starts, np.diff(starts, append=len(values))


def _before_lone_jump(values: Array, starts: Indices) -> int | None:
    """The hold after which the channel catches up by a jump like no other, if there is one."""
    jumps = np.abs(np.diff(values[starts]))
    second, largest = np.partition(jumps, -2)[-2:]
    return int(jumps.argmax()) if largest > 3 * second else None


def _is_noisy(steps: Array, resolution: float) -> bool:
    """Whether the steps jitter by more than rounding, so that a long hold cannot be chance."""
    moves = steps[steps != 0]
    if len(moves) < 0.7 * len(steps):
        return False
    jitter = np.abs(np.diff(steps))
    if jitter[: _FLANK // 2].mean() > 5 * jitter[_FLANK // 2 :].mean():
        return False  # ringing dies away, and noise does not
    turns = np.count_nonzero(np.diff(np.sign(np.diff(steps))))
    return bool(turns >= 4 and np.median(jitter) > 1.5 * resolution)

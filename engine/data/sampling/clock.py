"""What a log's time stamps say about when its rows were sampled."""

import numpy as np

from engine.base.arrays import Array, Mask, thinned

_JITTER = 0.3  # of a step
_SAME_RATE = 0.01


def spread_repeats(time: Array, values: Array) -> Array:
    """Where the clock is coarser than the sampling, spread each stamp's rows up to the next."""
    repeats = time[1:] == time[:-1]
    if repeats.sum() <= 0.2 * len(time) or repeats.all():
        return time
    some = np.flatnonzero(repeats)[:: len(time) // 10_000 + 1]
    if np.isclose(values[some], values[some + 1], 0, 0, equal_nan=True).all(axis=1).mean() > 0.98:
        return time  # not further samples, but the same ones written again
    firsts = np.flatnonzero(np.append(True, ~repeats))
    counts, ticks = np.diff(firsts, append=len(time)), np.diff(time[firsts])
    tick, usual = float(np.median(ticks)), float(np.median(counts))
    place = np.arange(len(time)) - np.repeat(firsts, counts)
    # The log starts and ends part-way through a tick.
    shares = counts.astype(float)
    shares[[0, -1]] = np.maximum(shares[[0, -1]], usual)
    place[: counts[0]] += int(shares[0] - counts[0])
    lengths = np.minimum(np.append(ticks, tick), tick)
    spread: Array = time + place * np.repeat(lengths / shares, counts)
    return spread


def with_early_step(time: Array, values: Array, held: Mask) -> Array:
    """Move the first row back by a step, if a `held` channel changes within the first stamp.

    That row is then all there is of the level before the step, and a later one would replace it.
    """
    last = int(np.searchsorted(time, time[0], "right")) - 1
    if not (np.abs(values[last, held] - values[0, held]) > 0).any():
        return time
    return np.append(time[0] - usual_step(time), time[1:])


def usual_step(time: Array) -> float:
    """The mean of the ordinary steps, which unlike their median survives rounded stamps."""
    steps = np.diff(time)
    if not steps.any():
        return 0.0
    if steps.min() < 0.7 * steps.max():
        steps = steps[steps > 0]
        middle = np.sort(steps[thinned(len(steps), 10_001)])
        median = middle[(len(middle) - 1) // 2]
        steps = steps[(steps > 0.4 * median) & (steps < 1.6 * median)]
    return float(f"{steps.mean():.10g}")


def grid_positions(time: Array, step: float) -> Array:
    """Where each row lies on an even grid of this step, which starts at the first row.

    A logger that samples on a beat stamps its rows a little early or late. Taking such stamps at
    their word would shift inputs against outputs by whole samples, so its rows are put on the beat.
    """
    if not (beat := usual_step(time)):
        return np.zeros(len(time))
    if (counted := _beats(time, beat)) is None:
        positions = (time - time[0]) / step
        whole = positions.round()
        return np.asarray(np.where(np.abs(positions - whole) < 1e-3, whole, positions))
    ratio = beat / step
    if abs(round(ratio) / ratio - 1) <= _SAME_RATE:
        return counted * round(ratio)
    if abs(round(1 / ratio) * ratio - 1) <= _SAME_RATE:
        return counted / round(1 / ratio)
    return counted * ratio


def _beats(time: Array, beat: float) -> Array | None:
    """The number of each row's beat, or None if the logger keeps to none."""
    rows = np.arange(float(len(time)))
    if np.abs((time - time[0]) * (rows[-1] / (time[-1] - time[0])) - rows).max() <= _JITTER:
        return rows
    steps = np.diff(time) / beat
    beats = steps.round()
    on_beat, crowded = np.abs(steps - beats) <= _JITTER, steps[beats == 0].sum()
    if on_beat.mean() >= 0.95 and crowded < 0.01 * len(steps):
        return np.append(0, np.cumsum(beats))
    return None


def is_even(time: Array, step: float) -> bool:
    """Whether the rows already are the samples of such a grid."""
    return np.array_equal(grid_positions(time, step), np.arange(len(time)))

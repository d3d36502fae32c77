"""The first step of every preparation: an even time grid, without gaps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.arrays import Array, Mask
from engine.errors import Problem
from engine.options import Options, option
from engine.preparation.prepared import Prepared

MOST_SAMPLES = 50_000_000
_ON_GRID = 1e-6  # of a sample: nearer than this, a stamp is on the grid
_JITTER = 0.25  # of a sample: stamps this near an even grid are taken to be rounded


@dataclass(frozen=True)
class Resample(Options):
    sample_time: float = option(
        0.0,
        "Sample time [s]",
        "The even grid's step. Auto takes the slowest output's usual step.",
        automatic=True,
    )
    longest_gap: int = option(
        5,
        "Longest gap",
        "Up to this many missing samples in a row are bridged. A longer gap splits the run.",
        high=100_000,
    )


def spread_repeats(time: Array) -> Array:
    """Where the clock is coarser than the sampling, spread each stamp's rows up to the next."""
    repeats = time[1:] == time[:-1]
    if repeats.sum() <= 0.2 * len(time) or repeats.all():
        return time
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


def usual_step(time: Array) -> float:
    """The mean of the ordinary steps, which unlike their median survives rounded stamps."""
    steps = np.diff(time)
    steps = steps[steps > 0]
    if not len(steps):
        return 0.0
    middle = np.sort(steps[:: len(steps) // 10_001 + 1])
    median = middle[(len(middle) - 1) // 2]
    ordinary = steps[(steps > 0.4 * median) & (steps < 1.6 * median)]
    return float(f"{ordinary.mean():.10g}")


def unbroken(
    time: Array, values: Array, held: Mask, needed: Sequence[int], resample: Resample
) -> tuple[Array, list[slice]]:
    """The values with gaps in `held` channels filled, and the rows between long gaps."""
    empty, cuts = np.zeros(len(time), bool), {0, len(time)}
    for column in needed:
        present = np.isfinite(values[:, column])
        rows = np.flatnonzero(present)
        if not len(rows):
            return values, []
        stamps = time[rows]
        step = max(usual_step(stamps), resample.sample_time)
        # An input with far fewer values than there are samples was logged only when it changed.
        on_change = held[column] and 3 * len(rows) * resample.sample_time < time[-1] - time[0]
        on_change &= len(rows) < len(time)
        longest = (resample.longest_gap + 1.5) * step
        empty |= time < stamps[0] - (resample.sample_time if on_change else longest)
        if on_change:
            stamps, rows, longest = (
                time,
                np.arange(len(time)),
                (resample.longest_gap + 1.5) * max(usual_step(time), resample.sample_time),
            )
        empty |= time > stamps[-1] + longest
        for gap in np.flatnonzero(np.diff(stamps) > longest):
            empty[rows[gap] + 1 : rows[gap + 1]] = True
            cuts.add(int(rows[gap + 1]))
        if held[column] and not present.all():
            values = values.copy()
            latest = np.maximum.accumulate(
                np.where(present, np.arange(len(time)), present.argmax())
            )
            values[:, column] = values[latest, column]
    cuts.update((np.flatnonzero(np.diff(empty)) + 1).tolist())
    return values, [slice(a, b) for a, b in pairwise(sorted(cuts)) if not empty[a]]


def is_even(time: Array, step: float) -> bool:
    if len(time) < 2:
        return True
    slope = (time[-1] - time[0]) / (len(time) - 1)
    if abs(slope / step - 1) > 0.01:
        return False
    return bool(np.abs(time - np.linspace(time[0], time[-1], len(time))).max() <= _JITTER * step)


def resampled(
    time: Array, values: Array, held: Mask, estimated: Sequence[int], step: float
) -> Prepared:
    """Hold the `held` channels and interpolate the others. Each needs at least one value."""
    rows, nothing = np.arange(len(time)), np.zeros((2, values.shape[1]))
    even = is_even(time, step)
    positions = rows * 1.0 if even else (time - time[0]) / step
    if even and np.isfinite(values).all():
        return Prepared(values, np.ones(len(time), bool), time[0], step, rows, positions, nothing)
    positions = np.where(
        abs(positions - positions.round()) < _ON_GRID, positions.round(), positions
    )
    if positions[-1] >= MOST_SAMPLES:
        raise Problem(
            f"A sample time of {step:g} s makes {positions[-1]:,.0f} samples; the limit is "
            f"{MOST_SAMPLES:,}. Use a longer sample time."
        )
    grid = np.arange(math.ceil(positions[-1]) + 1.0)
    result, known = np.empty((len(grid), values.shape[1])), np.zeros(len(grid), np.int64)
    measured = np.ones(len(grid), bool)
    for column in range(values.shape[1]):
        own = rows[np.isfinite(values[:, column])]
        own = own[np.append(np.diff(positions[own]) > 0, True)]  # of equal stamps, the last holds
        at, logged = positions[own], values[own, column]
        before = np.maximum(np.searchsorted(at, grid, "right") - 1, 0)
        after = np.searchsorted(at, grid)
        if held[column]:
            result[:, column] = logged[before]
        else:
            result[:, column] = np.interp(grid, at, logged)
            width = np.append(at, np.inf)[after] - at[before]
            measured &= (width < 1.75 * max(usual_step(at), 1)) & (grid > at[0] - 1)
        if column in estimated:
            known = np.maximum(known, np.append(own, len(time))[after])
    return Prepared(result, measured, time[0], step, known, positions, nothing)

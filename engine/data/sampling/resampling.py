"""The first step of every preparation: an even time grid, without gaps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.base.arrays import Array, Mask
from engine.base.errors import Problem
from engine.base.options import Options, option
from engine.data.sampling.clock import grid_positions, usual_step
from engine.data.sampling.prepared import Prepared

MOST_SAMPLES = 50_000_000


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
        "Longest gap [samples]",
        "Up to this many missing samples in a row are bridged. A longer gap splits the run.",
        high=100_000,
    )
    early_step: bool = option(
        True,
        "Keep a step at the start",
        "If the first row shares its time stamp with a step of an input, it counts as the sample "
        "before that step.",
        advanced=True,
    )


def unbroken(
    time: Array, values: Array, held: Mask, needed: Sequence[int], resample: Resample
) -> tuple[Array, list[slice]]:
    """The values with gaps in `held` channels filled, and the rows between long gaps."""
    shortest_split = (resample.longest_gap + 1.5) * resample.sample_time
    if np.diff(time).max(initial=0) <= shortest_split and np.isfinite(values).all():
        return values, [slice(0, len(time))]
    empty, cuts, every = np.zeros(len(time), bool), {0, len(time)}, np.arange(len(time))
    for column in needed:
        present = np.isfinite(values[:, column])
        rows = every if (complete := present.all()) else np.flatnonzero(present)
        if not len(rows):
            return values, []
        if held[column] and not complete:
            if logged_on_change(time[rows], values[rows, column], len(time)):
                rows = every[rows[0] :]
            values = values.copy()
            values[:, column] = held_through(values[:, column])
        stamps = time if complete else time[rows]
        longest = (resample.longest_gap + 1.5) * max(usual_step(stamps), resample.sample_time)
        empty[: rows[0]] |= stamps[0] - time[0] > longest
        empty[rows[-1] + 1 :] |= time[-1] - stamps[-1] > longest
        for gap in np.flatnonzero(np.diff(stamps) > longest):
            empty[rows[gap] + 1 : rows[gap + 1]] = True
            cuts.add(int(rows[gap + 1]))
    cuts.update((np.flatnonzero(np.diff(empty)) + 1).tolist())
    return values, [slice(a, b) for a, b in pairwise(sorted(cuts)) if not empty[a]]


def held_through(values: Array) -> Array:
    """One channel, with each missing value replaced by the last one before it, or the first."""
    present = np.isfinite(values)
    rows = np.where(present, np.arange(len(values)), present.argmax())
    return np.asarray(values[np.maximum.accumulate(rows)])


def logged_on_change(stamps: Array, logged: Array, rows: int) -> bool:
    """Sparse, always new, and off any beat. Other silences are dropouts, not constant stretches."""
    if len(stamps) > 0.6 * rows or (np.diff(logged) == 0).sum() > 0.2 * len(logged):
        return False
    steps = np.diff(stamps)
    return len(steps) < 10 or bool(np.isclose(steps, usual_step(stamps), 0.3, 0).mean() < 0.8)


def resampled(
    time: Array, values: Array, held: Mask, estimated: Sequence[int], step: float
) -> Prepared:
    """Hold the `held` channels and interpolate the others. Each needs at least one value."""
    rows, nothing = np.arange(len(time)), np.zeros((2, values.shape[1]))
    positions = grid_positions(time, step)
    if np.array_equal(positions, rows) and np.isfinite(values).all():
        return Prepared(values, np.ones(len(time), bool), time[0], step, rows, positions, nothing)
    if positions[-1] >= MOST_SAMPLES:
        raise Problem(
            f"A sample time of {step:g} s makes {positions[-1]:.3g} samples; the limit is "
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

"""Values of one channel that do not belong to it. Each function takes finite values only."""

import numpy as np

from engine.base.arrays import Array, Indices, Mask, runs_of, thinned

LONGEST_SPIKE = 3
_FEW_SPIKES = 5
_FLANK = 4  # steps on each side of a spike that show how the channel moves there
_ERROR_CODES = (-999, -999.25, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, -999999)
# These can also be what an actuator is really given.
_FULL_SCALE_CODES = (999, 999.9, 9999, 9999.9, 99999, 999999, 32767, -32767, -32768, 65535)
_OVERLOAD = 1e30  # instruments write 9.9e37, and PLCs the largest single-precision number


def fill_values(values: Array, full_scale: bool) -> Mask:
    """Well-known codes for "no value", where they lie far from all other values."""
    codes = _ERROR_CODES + _FULL_SCALE_CODES if full_scale else _ERROR_CODES
    size = np.abs(values)
    if size.max() < 999:
        return np.zeros(len(values), bool)
    coded = np.isin(values, codes) | (size >= _OVERLOAD)
    if coded.all() or not coded.any():
        return np.zeros(len(values), bool)
    low = values[~coded].min()
    high = values[~coded].max()
    if size[~coded].max() > 1e-3 * _OVERLOAD:
        return np.zeros(len(values), bool)
    return np.asarray(coded & (np.maximum(low - values, values - high) > high - low))


def dropouts(values: Array) -> Mask:
    """Where a channel jumps to zero or to a limit that it never comes near, and stays there."""
    found = np.zeros(len(values), bool)
    for limit in (values.min(), values.max()):
        there = values == limit
        others = values[~there]
        if len(others) < 30 or not np.ptp(others):
            continue
        gap = np.abs(others - limit).min()
        if limit == 0:
            dropped = gap > min(np.ptp(others), 10 * step_size(others))
        else:
            dropped = gap > np.ptp(others) and there.sum() > LONGEST_SPIKE and not there[-1]
        if dropped:
            there[: there.argmin()] = False  # a plant that starts from rest
            found |= there
    return found


def wild_values(values: Array) -> Mask:
    """Rare values, far outside the channel's range, to which it jumps and from which it jumps back.

    The response to an impact dies away instead.
    """
    wild = np.zeros(len(values), bool)
    if len(values) < 30:
        return wild
    ordered = np.sort(values[thinned(len(values), 100_000)])
    rare = max(len(ordered) // 50, LONGEST_SPIKE)
    low = ordered[rare]
    high = ordered[-1 - rare]
    excess = np.maximum(low - values, values - high)
    margin = 3 * max(high - low, step_size(values))
    tame = np.where(excess > margin, 0, excess)
    for start, stop in runs_of(excess > margin):
        nearby = tame[max(start - _FLANK, 0) : stop + _FLANK].max()
        wild[start:stop] = nearby < 0.1 * min(excess[start:stop].min(), 2 * margin)
    return wild


def spikes(values: Array) -> Mask:
    """Up to a few samples that jump away from a calm neighbourhood, and back into it."""
    found = np.zeros(len(values), bool)
    if len(values) < 16:
        return found
    least = 5 * step_size(values)
    margin = LONGEST_SPIKE + _FLANK + 1
    # Mirrored, the first and the last sample have two flanks like any other.
    padded = np.pad(values, margin, "reflect")
    steps = np.abs(np.diff(padded))
    jumps = np.flatnonzero(steps[margin - 1 : -margin] > least) + margin
    # A lone sample that jumps out and back must not hide another spike near it.
    beside = np.maximum(steps[jumps - 2], steps[jumps + 1])
    across = np.abs(padded[jumps + 1] - padded[jumps - 1])
    lone = jumps[steps[jumps - 1] > 8 * np.maximum(beside, across)]
    calm = steps.copy()
    calm[lone - 1] = calm[lone] = 0
    for width in range(1, LONGEST_SPIKE + 1):
        starts = jumps[(steps[jumps + width - 1] > least) & (jumps + width <= len(values) + margin)]
        for start in _isolated(padded, calm, starts, width) - margin:
            found[start : start + width] = True
    return found


def cut_short(values: Array) -> bool:
    """Whether the last value looks like the first digits of a value such as the one before it."""
    if len(values) < 10:
        return False
    last = values[-1]
    before = values[-2]
    recent = np.abs(np.diff(values[-10:-1])).max()
    if last != round(last) or abs(last - before) <= 5 * recent:
        return False
    if values[:-1].min() <= last <= values[:-1].max():
        return False
    beginnings = np.trunc(before / 10.0 ** np.arange(10))
    return bool((np.abs(beginnings[beginnings != 0] - last) <= 1).any())


def step_size(values: Array) -> float:
    """A generous step from one sample to the next, and at least the channel's resolution."""
    steps = np.abs(np.diff(values))
    # In a short log, the ways into and out of a few spikes are more than a tenth of the steps.
    share = np.clip(1 - 2 * _FEW_SPIKES / len(values), 0.6, 0.9)
    usual = np.quantile(steps[thinned(len(steps), 100_000)], share)
    return float(max(usual, steps.min(where=steps > 0, initial=np.inf)))


def _isolated(values: Array, steps: Array, starts: Indices, width: int) -> Indices:
    """Those `starts` at which `width` samples stand far out from how their flanks move."""
    before = values[starts - 1]
    after = values[starts + width]
    inside = values[starts[:, None] + np.arange(width)]
    height = np.abs(inside - (before + after)[:, None] / 2).min(axis=1)
    flanks = np.r_[-1 - _FLANK : -1, width : width + _FLANK]
    third, second, largest = np.sort(steps[starts[:, None] + flanks], axis=1)[:, -3:].T
    # Two equal steps are the way into another spike, and out of it.
    nearby = np.where(second > 0.9 * largest, third, largest)
    return np.extract((height > 4 * nearby) & (height > 2 * np.abs(after - before)), starts)

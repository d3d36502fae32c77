"""Compiled competitive learning.

For speed, prototypes are held in single precision as (columns, units), so that the inner loops run
along the units, and one sweep over them both applies the last row's update and measures the next.
"""

import math

import numpy as np

from engine.base.arrays import Array, Indices
from engine.base.compiled import kernel

SOM, WTA, FSCL, FCL, KMEANS = range(5)
_LANES = 16
_NOT_NEGATIVE = 0xFFFFFF  # a mask that spares an index its check for counting from the end
_NEGLIGIBLE = 1e-8  # a smaller neighbourhood weight moves nothing in single precision
_WINNER_ONLY = math.sqrt(-0.5 / math.log(_NEGLIGIBLE))  # as a radius


def packed_rows(x: Array, d: Array) -> Array:
    """[x, d], with a zero column if needed to make the count even."""
    rows = np.zeros((len(x), (x.shape[1] + 2) // 2 * 2), np.float32)
    rows[:, : x.shape[1]], rows[:, x.shape[1]] = x, d
    return rows


def by_column(prototypes: Array) -> Array:
    """Packed rows on their side, filled up to whole vector registers with idle units."""
    padded = _aligned(prototypes.shape[1], -(-len(prototypes) // _LANES) * _LANES)
    padded[:, : len(prototypes)] = prototypes.T
    return padded


@kernel
def _aligned(rows: int, lanes: int) -> Array:
    """Zeros that begin on a cache line, so that no vector lies across two."""
    room = np.zeros(rows * lanes + _LANES, np.float32)
    start = (_LANES - room.ctypes.data // 4 % _LANES) % _LANES
    return room[int(start) : int(start) + rows * lanes].reshape(rows, lanes)


@kernel
def _fill_bells(radius: float, height: int, width: int, down: Array, across: Array) -> None:
    """The Gaussian by lattice distance, centred in each array. `down` repeats along a line."""
    # exp(-r²/2σ²) = q^(r²), and each r² is the last plus an odd number: one exp serves them all.
    factor = math.exp(-0.5 / (radius * radius))
    growth, value, middle = factor * factor, 1.0, len(down) // 2
    for r in range(max(height, width)):
        if r < width:
            across[width + r] = across[width - r] = value
        for k in range(width if r < height else 0):
            down[middle + r * width + k] = down[middle - r * width + k] = value
        value, factor = value * factor, factor * growth
        if value < _NEGLIGIBLE:
            value = factor = 0.0


@kernel
def _draw_row(order: Indices, turn: int, draw: float) -> tuple[int, int]:
    """One step of a shuffle of `order`: the row whose turn it is, and the next turn."""
    pick = turn + int(draw * (len(order) - turn))
    row = order[pick]
    order[pick], order[turn] = order[turn], row
    return row, turn + 1 if turn + 1 < len(order) else 0


@kernel
def _place_of_least(bits: Indices, lanes: int) -> int:
    """Non-negative floats sort like their bits, and a minimum of integers vectorises."""
    least = np.int64(2**63 - 1)
    for i in range(lanes):
        least = min(least, np.int64(bits[i]) << 32 | i)
    return int(least & 0xFFFFFFFF)


@kernel
def _move_winners(
    rows: Array,
    order: Indices,
    draws: Array,
    turn: int,
    sees: Array,
    weights: Array,
    wins: Array,
    rate: float,
    rate_factor: float,
) -> float:
    """`learn` where no neighbour moves. A sweep then only reads, and takes five columns at once."""
    lanes = weights.shape[1] // _LANES * _LANES
    scratch = _aligned(2, lanes)
    squares, idle = scratch[0], scratch[1]
    bits = squares.view(np.int32)
    idle[len(wins) :] = np.inf
    # Columns beyond the last repeat it, and count for nothing.
    columns = np.minimum(np.arange(len(sees) + 4), len(sees) - 1).astype(np.uint64)
    counts = np.append(sees, np.zeros(4, np.float32))
    total = 0.0
    for draw in draws:
        row, turn = _draw_row(order, turn, draw)
        for i in range(lanes):
            squares[i] = idle[i]
        for group in range((len(sees) + 4) // 5):
            j = 5 * (group & _NOT_NEGATIVE)
            a, b, c = columns[j], columns[j + 1], columns[j + 2]
            d, e = columns[j + 3], columns[j + 4]
            x = rows[row, a], rows[row, b], rows[row, c], rows[row, d], rows[row, e]
            seen = counts[j], counts[j + 1], counts[j + 2], counts[j + 3], counts[j + 4]
            for i in range(lanes):
                squares[i] += (
                    seen[0] * (x[0] - weights[a, i]) ** 2
                    + seen[1] * (x[1] - weights[b, i]) ** 2
                    + seen[2] * (x[2] - weights[c, i]) ** 2
                    + seen[3] * (x[3] - weights[d, i]) ** 2
                    + seen[4] * (x[4] - weights[e, i]) ** 2
                )
        winner = _place_of_least(bits, lanes)
        total += math.sqrt(squares[winner])
        wins[winner] += 1.0
        for j in range(len(weights)):
            weights[j, winner] += np.float32(rate) * (rows[row, j] - weights[j, winner])
        rate *= rate_factor
    return total


@kernel
def learn(
    rule: int,
    rows: Array,
    order: Indices,
    draws: Array,
    done: int,
    sees: Array,
    weights: Array,
    wins: Array,
    columns: int,
    schedule: tuple[float, float, float, float, int],
    maps: Array,
    map_rates: Array,
) -> float:
    """Make one update for each of `draws`, and return the summed distance to the winners.

    The draws, uniform in [0, 1), shuffle `order` as they go, continuing after `done` updates.
    `schedule` is the rate, the radius, each one's factor per update, and how many updates share one
    neighbourhood. If `maps` has rows, they are the units' affine coefficients, and learn alongside.
    """
    rate, radius, rate_factor, radius_factor, sharing = schedule
    turn = done % len(order)
    alone = rule == WTA or (rule == SOM and radius <= _WINNER_ONLY and radius_factor <= 1)
    if alone and not len(maps):
        return _move_winners(rows, order, draws, turn, sees, weights, wins, rate, rate_factor)
    units, lanes = len(wins), weights.shape[1] // _LANES * _LANES
    # A chain is taken as one column, which is cheaper; so is a grid, once only the winner moves.
    width = columns if 0 < columns < units and radius > _WINNER_ONLY else 1
    scratch = _aligned(3, lanes)
    squares, pull, idle = scratch[0], scratch[1], scratch[2]
    down, across = np.zeros(2 * lanes, np.float32), np.zeros(2 * width + 1, np.float32)
    places, bits = (np.arange(lanes) % width).astype(np.uint32), squares.view(np.int32)
    idle[units:], down[lanes] = np.inf, 1.0
    last, stale, total = 0, 0, 0.0
    for step in range(len(draws) + 1):
        row = last  # the extra sweep at the end only applies the last update
        if step < len(draws):
            row, turn = _draw_row(order, turn, draws[step])
        for i in range(lanes):
            squares[i] = idle[i]
        for pair in range(len(weights) // 2):
            j = 2 * (pair & _NOT_NEGATIVE)
            old_a, new_a, sees_a = rows[last, j], rows[row, j], sees[j]
            old_b, new_b, sees_b = rows[last, j + 1], rows[row, j + 1], sees[j + 1]
            for i in range(lanes):
                a = weights[j, i] = weights[j, i] + pull[i] * (old_a - weights[j, i])
                b = weights[j + 1, i] = weights[j + 1, i] + pull[i] * (old_b - weights[j + 1, i])
                off_a, off_b = new_a - a, new_b - b
                squares[i] += sees_a * off_a * off_a + sees_b * off_b * off_b
        if step == len(draws):
            break
        if rule == FSCL:
            for i in range(units):
                squares[i] *= wins[i] * wins[i]
        winner, last = _place_of_least(bits, lanes), row
        total += math.sqrt(squares[winner]) / (wins[winner] if rule == FSCL else 1.0)
        wins[winner] += 1.0
        if rule == SOM and not stale:
            _fill_bells(radius, units // width, width, down, across)
        stale = stale - 1 if stale else sharing - 1
        strength = np.float32(1 / wins[winner] if rule == KMEANS else rate)
        if rule == FCL and squares[winner] > 0:
            norm, nearest = np.float32(0), squares[winner]
            for i in range(lanes):
                pull[i] = nearest / squares[i]
                norm += pull[i]
            for i in range(lanes):
                pull[i] *= pull[i] * (strength / (norm * norm))
        else:
            line = np.uint64(lanes - winner + places[winner])
            side = np.uint32(width - places[winner])
            for i in range(lanes):
                pull[i] = strength * down[line + np.uint64(i)]
            for i in range(lanes if width > 1 else 0):
                pull[i] *= across[np.uint32(side + places[i])]
        if len(maps):
            _adapt_maps(maps, map_rates, rows, row, pull, rate)
        rate, radius = rate * rate_factor, radius * radius_factor
    return total


@kernel
def learn_in_stages(
    rule: int,
    rows: Array,
    order: Indices,
    draws: Array,
    bounds: Indices,
    sees: Array,
    weights: Array,
    wins: Array,
    columns: int,
    schedule: tuple[Array, Array, float, float, int],
    maps: Array,
    map_rates: Array,
    errors: Array,
    shots: Array,
) -> None:
    """`learn` from each of `bounds` to the next, with that stage's rate and radius.

    Each stage leaves its mean distance in `errors`, and its weights in `shots`.
    """
    rates, radii, rate_factor, radius_factor, sharing = schedule
    for stage in range(len(errors)):
        done, own = bounds[stage], draws[bounds[stage] - bounds[0] : bounds[stage + 1] - bounds[0]]
        pace = rates[stage], radii[stage], rate_factor, radius_factor, sharing
        errors[stage] = learn(
            rule, rows, order, own, done, sees, weights, wins, columns, pace, maps, map_rates
        ) / len(own)
        for j in range(shots.shape[2]):
            for i in range(shots.shape[1]):
                shots[stage, i, j] = weights[j, i]


@kernel
def _adapt_maps(maps: Array, rates: Array, rows: Array, row: int, pull: Array, rate: float) -> None:
    """Normalised LMS, weighted like the prototypes' update. A rate of zero leaves a column out."""
    n = maps.shape[1] - 1
    power = (rates[n] > 0) + 1e-12
    for j in range(n):
        power += (rates[j] > 0) * rows[row, j] ** 2
    for i in range(len(maps)):
        if pull[i] > 0:
            error = rows[row, n] - maps[i, n]
            for j in range(n):
                error -= maps[i, j] * rows[row, j]
            step = pull[i] / rate * error / power
            for j in range(n):
                maps[i, j] += step * rates[j] * rows[row, j]
            maps[i, n] += step * rates[n]

"""Compiled competitive learning.

Prototypes are held as (columns, units), so that the inner loops run along the units and vectorise.
"""

import math

import numpy as np

from engine.arrays import Array, Indices
from engine.compiled import kernel

SOM, WTA, FSCL, FCL, KMEANS = range(5)
_LANES = 16
_FAR = 1e100
_NEGLIGIBLE = 1e-12  # a neighbourhood weight below this moves nothing


def by_column(prototypes: Array) -> Array:
    """The kernels' layout, filled up to whole vector registers with units that never win."""
    units, columns = prototypes.shape
    padded = np.full((columns, -(-units // _LANES) * _LANES), _FAR)
    padded[:, :units] = prototypes.T
    return padded


@kernel
def _measure(weights: Array, seen: Indices, x: Array, row: int, squares: Array) -> None:
    lanes = weights.shape[1] // _LANES * _LANES
    for i in range(lanes):
        squares[i] = 0.0
    # Three columns at a time, which saves two thirds of the traffic to `squares`.
    whole = len(seen) // 3 * 3
    for k in range(0, whole, 3):
        a, b, c = seen[k], seen[k + 1], seen[k + 2]
        xa, xb, xc = x[row, a], x[row, b], x[row, c]
        for i in range(lanes):
            da, db, dc = xa - weights[a, i], xb - weights[b, i], xc - weights[c, i]
            squares[i] += da * da + db * db + dc * dc
    for k in range(whole, len(seen)):
        a = seen[k]
        xa = x[row, a]
        for i in range(lanes):
            squares[i] += (xa - weights[a, i]) ** 2


@kernel
def _least(bits: Indices) -> int:
    """The place of the least of some non-negative floats, given as their bit patterns.

    Such floats sort like integers, whose minimum vectorises. The place rides in the 12 last bits,
    so values that agree to 12 digits count as tied, and the first wins.
    """
    least = np.int64(2**63 - 1)
    for i in range(len(bits) // _LANES * _LANES):
        least = min(least, (bits[i] & ~4095) | i)
    return int(least & 4095)


@kernel
def assign(x: Array, seen: Indices, weights: Array, winners: Indices, distances: Array) -> None:
    squares = np.empty(weights.shape[1])
    bits = squares.view(np.int64)
    for row in range(len(x)):
        _measure(weights, seen, x, row, squares)
        winners[row] = _least(bits)
        distances[row] = math.sqrt(squares[winners[row]])


@kernel
def _neighbourhood(
    winner: int, units: int, columns: int, radius: float, rate: float, bell: Array, pull: Array
) -> tuple[int, int]:
    """Fill `pull` with the rate times the Gaussian; return the range of units that it reaches."""
    # exp(-r²/2σ²) = q^(r²), and each r² is the last plus an odd number: one exp serves them all.
    factor = math.exp(-0.5 / (radius * radius))
    growth, value, reach = factor * factor, 1.0, 0
    while value > _NEGLIGIBLE and reach < columns:
        bell[reach] = value
        value, factor, reach = value * factor, factor * growth, reach + 1
    if columns == units:
        first, last = max(winner - reach + 1, 0), min(winner + reach, units)
        for i in range(first, last):
            pull[i] = rate * bell[abs(i - winner)]
        return first, last
    line, place = divmod(winner, columns)
    top, bottom = max(line - reach + 1, 0), min(line + reach, units // columns)
    for down in range(top, bottom):
        height = rate * bell[abs(down - line)]
        for across in range(columns):
            away = abs(across - place)
            pull[down * columns + across] = height * bell[away] if away < reach else 0.0
    return top * columns, bottom * columns


@kernel
def learn(
    rule: int,
    x: Array,
    d: Array,
    order: Indices,
    seen: Indices,
    weights: Array,
    wins: Array,
    columns: int,
    schedule: tuple[float, float, float, float],
    maps: Array,
    map_rate: float,
    map_sees: Array,
) -> float:
    """Present the rows in `order`, and return their summed distance to the winners.

    `schedule` is the rate, the radius, and each one's factor per update. If `maps` has rows, they
    are each unit's affine coefficients, and learn alongside by normalised LMS.
    """
    rate, radius, rate_factor, radius_factor = schedule
    units, n, lanes = len(wins), x.shape[1], weights.shape[1]
    squares, pull, bell = np.empty(lanes), np.zeros(lanes), np.empty(lanes)
    bits, total = squares.view(np.int64), 0.0
    for row in order:
        _measure(weights, seen, x, row, squares)
        if rule == FSCL:
            for i in range(units):
                squares[i] *= wins[i] * wins[i]
        winner = _least(bits)
        total += math.sqrt(squares[winner]) / (wins[winner] if rule == FSCL else 1.0)
        wins[winner] += 1.0
        first, last = winner, winner + 1
        pull[winner] = 1.0 / wins[winner] if rule == KMEANS else rate
        if rule == SOM and radius > 0.134:  # below this, the next unit's weight is negligible
            first, last = _neighbourhood(winner, units, columns, radius, rate, bell, pull)
        elif rule == FCL and squares[winner] > 0:
            first, last, norm = 0, units, 0.0
            for i in range(units):
                pull[i] = squares[winner] / squares[i]
                norm += pull[i]
            for i in range(units):
                pull[i] = rate * (pull[i] / norm) ** 2
        if len(maps):
            _adapt_maps(maps, map_sees, x[row], d[row], pull, first, last, map_rate / rate)
        if last - first <= 3:
            for i in range(first, last):
                for j in range(n):
                    weights[j, i] += pull[i] * (x[row, j] - weights[j, i])
                weights[n, i] += pull[i] * (d[row] - weights[n, i])
                pull[i] = 0.0
        else:
            start, stop = first // _LANES * _LANES, (last + _LANES - 1) // _LANES * _LANES
            for j in range(n + 1):
                goal = x[row, j] if j < n else d[row]
                for k in range(np.uint64(start), np.uint64(stop)):
                    weights[j, k] += pull[k] * (goal - weights[j, k])
            for k in range(np.uint64(start), np.uint64(stop)):
                pull[k] = 0.0
        rate, radius = rate * rate_factor, radius * radius_factor
    return total


@kernel
def _adapt_maps(
    maps: Array, sees: Array, x: Array, d: float, pull: Array, first: int, last: int, gain: float
) -> None:
    n = len(x)
    power = sees[n] + 1e-12
    for j in range(n):
        power += sees[j] * x[j] * x[j]
    for i in range(first, last):
        error = d - maps[i, n]
        for j in range(n):
            error -= maps[i, j] * x[j]
        step = gain * pull[i] * error / power
        for j in range(n):
            maps[i, j] += step * sees[j] * x[j]
        maps[i, n] += step * sees[n]

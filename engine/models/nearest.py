"""Which prototype is nearest to each row."""

import math

import numpy as np

from engine.base.arrays import Array, Indices, readonly
from engine.base.compiled import kernel

_BLOCK = 128  # rows
_UNITS = 4  # the kernel takes so many centres, and so many columns, at a time
_COLUMNS = 3


def nearest(x: Array, centres: Array, seen: Indices) -> tuple[Indices, Array]:
    """Each row's nearest centre over the `seen` columns, and its distance."""
    winners = np.empty(len(x), np.int64)
    distances = np.empty(len(x))
    # Seen from the centres' middle, an offset in the data costs the products no precision.
    middle = centres[:, seen].mean(axis=0)
    spare = -len(centres) % _UNITS, -len(seen) % _COLUMNS
    padded = np.zeros((len(centres) + spare[0], len(seen) + spare[1]))
    padded[: len(centres), : len(seen)] = centres[:, seen] - middle
    halves = (padded**2).sum(axis=1) / 2
    halves[len(centres) :] = math.inf
    _search(readonly(x), seen, middle, padded, halves, winners, distances)
    return winners, distances


@kernel
def _search(
    x: Array,
    seen: Indices,
    middle: Array,
    centres: Array,
    halves: Array,
    winners: Indices,
    distances: Array,
) -> None:
    """The nearest centre c has the least |c|²/2 - c·x, which takes half the work of a distance.

    A block of rows is turned on its side, so that the inner loops run along it and vectorise.
    """
    width = centres.shape[1]
    block = np.zeros((width, _BLOCK))
    scores = np.empty((_UNITS, _BLOCK))
    least = np.empty(_BLOCK)
    best = np.empty(_BLOCK, np.int64)
    for first in range(0, len(x), _BLOCK):
        count = min(_BLOCK, len(x) - first)
        for row in range(count):
            least[row] = math.inf
            best[row] = 0
            for j in range(len(seen)):
                block[j, row] = x[first + row, seen[j]] - middle[j]
        for unit in range(0, len(centres), _UNITS):
            for k in range(_UNITS):
                for row in range(count):
                    scores[k, row] = halves[unit + k]
            for j in range(0, width, _COLUMNS):
                a = centres[unit, j], centres[unit, j + 1], centres[unit, j + 2]
                b = centres[unit + 1, j], centres[unit + 1, j + 1], centres[unit + 1, j + 2]
                c = centres[unit + 2, j], centres[unit + 2, j + 1], centres[unit + 2, j + 2]
                d = centres[unit + 3, j], centres[unit + 3, j + 1], centres[unit + 3, j + 2]
                for row in range(count):
                    u, v, w = block[j, row], block[j + 1, row], block[j + 2, row]
                    scores[0, row] = scores[0, row] - a[0] * u - a[1] * v - a[2] * w
                    scores[1, row] = scores[1, row] - b[0] * u - b[1] * v - b[2] * w
                    scores[2, row] = scores[2, row] - c[0] * u - c[1] * v - c[2] * w
                    scores[3, row] = scores[3, row] - d[0] * u - d[1] * v - d[2] * w
            for row in range(count):
                lowest = least[row]
                winner = best[row]
                for k in range(_UNITS):
                    nearer = scores[k, row] < lowest
                    winner = unit + k if nearer else winner
                    lowest = scores[k, row] if nearer else lowest
                least[row] = lowest
                best[row] = winner
        for row in range(count):
            square = 0.0
            for j in range(len(seen)):
                square += (block[j, row] - centres[best[row], j]) ** 2
            winners[first + row] = best[row]
            distances[first + row] = math.sqrt(square) if square < math.inf else math.inf

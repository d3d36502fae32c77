"""Whether an input reacts to the outputs, as it does when a controller sets it."""

import numpy as np

from engine.advice.excerpt import centred_sums, lag_table, rows_left, unexplained
from engine.arrays import Array
from engine.data.signals import Signals

INPUT_LAGS, OUTPUT_LAGS = 30, 4
LEAST_SHARE = 0.03


def fed_back(part: Signals) -> tuple[bool, ...]:
    """For each input of an `excerpt`: do past outputs predict it better than past inputs alone?"""
    depth = min(INPUT_LAGS, rows_left(part.training, INPUT_LAGS) // (5 * len(part.channels)))
    if depth < OUTPUT_LAGS:
        return (False,) * len(part.inputs)
    own = [(c, lag) for c in part.inputs for lag in range(1, depth + 1)]
    outputs = [(c, lag) for c in part.outputs for lag in range(1, OUTPUT_LAGS + 1)]
    table = lag_table(part.training, [*own, *outputs, *((c, 0) for c in part.inputs)])
    known = len(own) + len(outputs)
    sums = centred_sums(table)
    return tuple(
        _helps(sums, len(table), known + index, len(own), known)
        for index in range(len(part.inputs))
    )


def _helps(sums: Array, rows: int, target: int, own: int, known: int) -> bool:
    without, with_outputs = (unexplained(sums, [target], range(n)).item() for n in (own, known))
    share = 1 - with_outputs / without
    chance = (known - own + 8 * np.sqrt(2 * (known - own))) / (rows - known)
    return bool(share > max(chance, LEAST_SHARE))

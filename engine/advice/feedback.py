"""Whether an input reacts to the outputs, as it does when a controller sets it."""

import numpy as np

from engine.advice.excerpt import centred_sums, lag_table, rows_left, unexplained
from engine.arrays import Array
from engine.data.signals import Signals

INPUT_LAGS, OUTPUT_LAGS = 20, 4
LEAST_SHARE = 0.03  # of what past inputs leave unexplained
LEAST_F = 8.0


def fed_back(part: Signals) -> tuple[bool, ...]:
    """For each input of an `excerpt`: do past outputs predict it better than past inputs alone?"""
    depth = min(INPUT_LAGS, rows_left(part.training, INPUT_LAGS) // (8 * len(part.channels)))
    if depth < OUTPUT_LAGS:
        return (False,) * len(part.inputs)
    inputs = [(c, lag) for c in part.inputs for lag in range(1, depth + 1)]
    outputs = [(c, lag) for c in part.outputs for lag in range(1, OUTPUT_LAGS + 1)]
    return tuple(
        _follows_outputs(lag_table(part.training, [*inputs, *outputs, (column, 0)]), len(inputs))
        for column in part.inputs
    )


def _follows_outputs(table: Array, inputs: int) -> bool:
    """The table holds so many past inputs, then past outputs, then the input itself."""
    sums = centred_sums(table)
    if _outputs_help(sums, len(table), inputs):
        return True
    # Set-point steps swamp a controller's reactions, so look again without the largest surprises.
    for _ in range(3):
        weights = np.linalg.solve(sums[:inputs, :inputs], sums[:inputs, -1])
        error = table[:, -1] - table[:, :inputs] @ weights
        surprise = np.abs(error - np.median(error))
        calm = table[surprise <= np.quantile(surprise, 0.9)]
        sums = centred_sums(calm)
    return _outputs_help(sums, len(calm), inputs)


def _outputs_help(sums: Array, rows: int, inputs: int) -> bool:
    known = len(sums) - 1
    without, with_outputs = (unexplained(sums, [known], range(n)).item() for n in (inputs, known))
    share = 1 - with_outputs / without
    return bool(share > max(LEAST_SHARE, LEAST_F * (known - inputs) / (rows - known)))

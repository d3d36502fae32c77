"""Whether an input reacts to the outputs, as it does when a controller sets it."""

import numpy as np

from engine.advice.excerpt import centred_sums, lag_table, rows_left, unexplained
from engine.arrays import Array
from engine.data.signals import Signals
from engine.data.structure import Term

INPUT_LAGS, OUTPUT_LAGS = 20, 4
LEAST_SHARE = 0.03  # of what past inputs leave unexplained
LEAST_F = 8.0


def fed_back(part: Signals) -> tuple[bool, ...]:
    """For each input of an `excerpt`, whether feedback is likely."""
    return tuple(reacts_to_outputs(part, column) for column in part.inputs)


def reacts_to_outputs(part: Signals, column: int) -> bool:
    """Whether past outputs predict an input of an `excerpt` better than past inputs alone do."""
    inputs, outputs = _past(part, column)
    terms = [*inputs, *outputs, (column, 0)]
    return bool(inputs) and _follows_outputs(lag_table(part.training, terms), len(inputs))


def opposed_at_once(part: Signals, column: int) -> bool:
    """Whether an input's only link to the same sample's outputs is weak and against its gain.

    A proportional controller answers white sensor noise that way, and leaves no other trace.
    """
    inputs, outputs = _past(part, column)
    if not inputs:
        return False
    terms, count = [*inputs, *outputs, (column, 0)], len(inputs) + len(outputs) + 1
    table = lag_table(part.training, [*terms, *((c, 0) for c in part.outputs)])
    sums = centred_sums(table)
    weights = np.linalg.solve(sums[:count, :count], sums[:count, count:])
    gains = weights[[c == column for c, _ in terms]].sum(axis=0)
    left = unexplained(sums, range(count - 1, len(sums)), range(count - 1))
    shares = left[0, 1:] ** 2 / (left[0, 0] * np.diag(left)[1:])
    linked = shares * len(table) > LEAST_F
    return bool(linked.any() and np.all(((weights[-1] * gains < 0) & (shares < 0.5))[linked]))


def _past(part: Signals, column: int) -> tuple[list[Term], list[Term]]:
    """Past inputs and past outputs. There are no inputs if the records are too short."""
    depth = min(INPUT_LAGS, rows_left(part.training, INPUT_LAGS) // (8 * len(part.channels)))
    lags = range(1, depth + 1 if depth >= OUTPUT_LAGS else 0)
    others = lags[: max(2, 3 * INPUT_LAGS // len(part.inputs))]  # keeps many inputs affordable
    return (
        [(c, lag) for c in part.inputs for lag in (lags if c == column else others)],
        [(c, lag) for c in part.outputs for lag in range(1, OUTPUT_LAGS + 1)],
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

"""Whether an input reacts to the outputs, as it does when a controller sets it."""

import numpy as np

from engine.base.arrays import Array
from engine.data.advice.busy_loops import follows_setpoint, opposes_outputs
from engine.data.advice.excerpt import centred_sums, lag_table, rows_left, unexplained
from engine.data.signals import Signals
from engine.data.structure import Term

INPUT_LAGS, OUTPUT_LAGS = 20, 4
LEAST_SHARE = 0.03  # of what past inputs leave unexplained
LEAST_F = 8.0
EXACT = 1e-8  # of an input's variance: its own past leaves less of sine waves or held levels


def fed_back(part: Signals) -> tuple[bool, ...]:
    """For each input of an `excerpt`, whether feedback is likely."""
    return tuple(reacts_to_outputs(part, column) for column in part.inputs)


def reacts_to_outputs(part: Signals, column: int) -> bool:
    """Whether past outputs predict an input of an `excerpt` better than past inputs alone do."""
    past_inputs, outputs = _past(part, column)
    if not (inputs := len(past_inputs)):
        return False
    table = lag_table(part.training, [*past_inputs, *outputs, (column, 0)])
    table[:, inputs:-1] = _differences(table[:, inputs:-1], len(part.outputs))
    sums = centred_sums(table)
    if _outputs_help(sums, len(table), inputs) or _outputs_help_when_calm(table, sums, inputs):
        return True
    return bool(busy_loops(part, column).any())


def busy_loops(part: Signals, column: int, at_once: bool = False) -> Array:
    """For each output the plant's direction if a controller shows despite its set point, else 0.

    With `at_once`, a link within one sample counts too, although it may be the plant's.
    """
    inputs, outputs = _past(part, column)
    logged = follows_setpoint(part, column)
    if logged.any() or not inputs:
        return logged
    slowly, instantly = opposes_outputs(part, column, [*inputs, *outputs])
    return np.asarray(np.sign(slowly + at_once * instantly))


def opposed_at_once(part: Signals, column: int) -> bool:
    """Whether an input's only link to the same sample's outputs is weak and against its gain.

    A proportional controller answers white sensor noise that way, and leaves no other trace.
    """
    inputs, outputs = _past(part, column)
    if not inputs:
        return False
    terms = [*inputs, *outputs, (column, 0)]
    table, count = lag_table(part.training, [*terms, *((c, 0) for c in part.outputs)]), len(terms)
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
    fewer = lags[: max(2, 3 * INPUT_LAGS // len(part.inputs))]  # keeps many inputs affordable
    return (
        [(c, lag) for c in part.inputs for lag in (lags if c == column else fewer)],
        [(c, lag) for lag in range(1, OUTPUT_LAGS + 1) for c in part.outputs],
    )


def _differences(past: Array, outputs: int) -> Array:
    """The same past, as the latest outputs and their first, second and later differences.

    Each gets unit spread: what a controller sees of a fine encoder would drown in `FLOOR`.
    """
    by_lag = past.reshape(len(past), -1, outputs)
    found = np.hstack([np.diff(by_lag, order, axis=1)[:, 0] for order in range(by_lag.shape[1])])
    return np.asarray(found / np.maximum(found.std(axis=0), 1e-9))


def _outputs_help(sums: Array, rows: int, inputs: int) -> bool:
    """The sums are of so many past inputs, then of past outputs, then of the input itself."""
    known = len(sums) - 1
    without, with_outputs = (unexplained(sums, [known], range(n)).item() for n in (inputs, known))
    share = 1 - with_outputs / without
    least = max(LEAST_SHARE, LEAST_F * (known - inputs) / (rows - known))
    return bool(without > EXACT * rows and share > least)


def _outputs_help_when_calm(table: Array, sums: Array, inputs: int) -> bool:
    """Set-point steps swamp a controller's reactions, so look without the largest surprises."""
    for _ in range(3):
        weights = np.linalg.solve(sums[:inputs, :inputs], sums[:inputs, -1])
        error = table[:, -1] - table[:, :inputs] @ weights
        surprise = np.abs(error - np.median(error))
        calm = table[surprise <= np.quantile(surprise, 0.9)]
        sums = centred_sums(calm)
    return _outputs_help(sums, len(calm), inputs)

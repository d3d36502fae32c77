"""Whether a controller set an input while the log was taken, and what that says of the plant."""

import numpy as np

from engine.base.arrays import Array, with_ones
from engine.data.advice.excerpt import excerpt, lag_table
from engine.data.advice.feedback import EXACT, busy_loops, opposed_at_once, reacts_to_outputs
from engine.data.signals import Signals
from engine.training.evidence import Feedback

_LAGS = 4
_FEWEST_MOVES = 8
_BUSY = 0.3  # share of the samples in which a PID controller's output changes, at least
# Ratios of what the output explains of an input's surprises to what it leaves.
_STRONG = 0.15
_PROPORTIONAL = 1.0
_NEARLY_EXACT = 20.0
_CLEAR = 8.0  # standard errors
_ALL_EXPLAINED = 0.02  # of the input's variance


def find_feedback(signals: Signals) -> list[Feedback]:
    """For each input that reacts to the outputs, the loop that does so most clearly."""
    part = excerpt(signals)
    loops = (_loop(signals, part, column) for column in part.actuators)
    return [loop for loop in loops if loop]


def _loop(signals: Signals, part: Signals, column: int) -> Feedback | None:
    moves = np.concatenate([np.diff(record.values[:, column]) != 0 for record in part.training])
    if moves.sum() < _FEWEST_MOVES or _foreseeable(part, column):
        return None
    reacts = reacts_to_outputs(part, column) or opposed_at_once(part, column)
    reactions = {output: _reaction(part, column, output) for output in part.outputs}
    output = max(reactions, key=lambda own: abs(reactions[own]))
    if moves.mean() < _BUSY:  # a relay or an operator, whose law no regression finds
        return Feedback(column, output, 0.0, True, False) if reacts else None
    strength = reactions[output] ** 2 / len(moves)
    direction = -float(np.sign(reactions[output])) * (abs(reactions[output]) > _CLEAR)
    # A law that is all but exact can hide from the test of earlier outputs.
    hidden = not reacts and strength < _NEARLY_EXACT
    if (hidden or not direction) and (busy := busy_loops(part, column, at_once=True)).any():
        index = int(abs(busy).argmax())
        output, direction = part.outputs[index], float(busy[index])
    elif hidden:
        return None
    # An output also helps to guess a noisy input, weakly, since it follows the true one.
    strong = strength > _STRONG
    excited = not strong or _excited(signals, column, output, direction, strength > _PROPORTIONAL)
    return Feedback(column, output, direction, excited, reacts and strength > _PROPORTIONAL)


def _foreseeable(part: Signals, column: int) -> bool:
    """Whether an input's own past foretells it, as it does a sum of sines."""
    table = lag_table(part.training, [(column, lag) for lag in range(4 * _LAGS + 1)])
    if len(table) < 20 * _LAGS:
        return True
    past = with_ones(table[:, 1:])
    errors = table[:, 0] - past @ np.linalg.lstsq(past, table[:, 0])[0]
    return bool(np.mean(errors**2) < EXACT)


def _reaction(part: Signals, column: int, output: int) -> float:
    """The input's first clear answer to the output, in standard errors.

    The largest surprises, which are set-point steps, are left out.
    """
    past = [(own, lag) for own in (output, column) for lag in range(1, _LAGS + 1)]
    table = lag_table(part.training, [(output, 0), *past, (column, 0)])
    found = 0.0
    for first in (0, 1):  # a logged input may be a sample late
        regressors = with_ones(table[:, first:-1])
        calm = np.ones(len(table), bool)
        for _ in range(3):
            weights = np.linalg.lstsq(regressors[calm], table[calm, -1])[0]
            errors = abs(table[:, -1] - regressors @ weights)
            calm = errors <= np.quantile(errors, 0.9)
        variance = np.linalg.pinv(regressors[calm].T @ regressors[calm], 1e-15)[0, 0]
        found = weights[0] / np.sqrt(variance * np.mean(errors[calm] ** 2) + 1e-300)
        if abs(found) > _CLEAR:
            break
    return float(found)


def _excited(
    signals: Signals, column: int, output: int, direction: float, maybe_proportional: bool
) -> bool:
    """False if a PI controller with a constant set point accounts for all that the input does.

    An input that merely follows the output may instead be driving a quick plant.
    """
    index = signals.outputs.index(output)
    logged = [r.setpoints[:, index] for r in signals.training if r.setpoints is not None]
    if logged and np.ptp(np.concatenate(logged)) > 0:
        return True
    values = np.concatenate([record.values[:, [column, output]] for record in signals.training])
    if not maybe_proportional and abs(np.corrcoef(values.T)[0, 1]) > 0.9:
        return True
    left = 0.0
    whole = 0.0
    for record in signals.training:
        moved = record.values[:, column] - record.values[:, column].mean()
        measured = record.values[:, output] - record.values[:, output].mean()
        if len(moved) > 2 * _LAGS:
            left += _beyond_control(moved, measured, direction)
            whole += float(moved @ moved)
    return left > _ALL_EXPLAINED * whole


def _beyond_control(moved: Array, measured: Array, direction: float) -> float:
    """The sum of squares that the best PI law leaves, acting at once or a sample late."""
    least = float(moved @ moved)
    for late in (0, 1):
        seen = measured[: len(measured) - late]
        terms = np.column_stack([seen, np.cumsum(seen), np.arange(len(seen))])
        regressors = with_ones(terms / np.maximum(abs(terms).max(axis=0), 1e-300))
        weights = np.linalg.lstsq(regressors, moved[late:])[0]
        # With the other sign it is the plant that links the two, and no controller.
        if weights[0] * direction <= 0:
            least = min(least, float(((moved[late:] - regressors @ weights) ** 2).sum()))
    return least

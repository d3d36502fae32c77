"""Signs of a controller whose set point moves so busily that it swamps the answer to the output.

Each test takes an `excerpt`, and gives for each output the direction of the plant that such a
controller implies, or 0 if there is no sign of one.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.base.arrays import Array
from engine.data.advice.excerpt import FLOOR, centred_sums, lag_table, unexplained
from engine.data.signals import Record, Signals
from engine.data.structure import Term

_LAGS = 4
_MOST = 0.5  # of what the other signals leave unexplained
_ROUNDING = 1e-8  # of an input's variance
# In standard errors. Open-loop records of nonlinear plants come near five.
_CLEAR_ANSWER = 5.5
_CLEAR_GAIN = 3.0


def follows_setpoint(part: Signals, column: int) -> Array:
    """Whether it takes both the logged set point and the output to explain an input's moves."""
    directions = np.zeros(len(part.outputs))
    for index, output in enumerate(part.outputs):
        records = [
            replace(own, values=np.column_stack([own.values, own.setpoints[:, index]]))
            for own in part.training
            if own.setpoints is not None and np.isfinite(own.setpoints[:, index]).all()
        ]
        directions[index] = _answer_to_error(records, column, output, len(part.channels))
    return directions


def _answer_to_error(records: Sequence[Record], column: int, output: int, setpoint: int) -> float:
    terms = [(own, lag) for own in (setpoint, output, column) for lag in range(_LAGS + 1)]
    table = lag_table(records, terms)
    if len(table) < 10 * len(terms):
        return 0.0
    sums = centred_sums(table)
    aims, readings, (now, *before) = np.arange(len(terms)).reshape(3, -1).tolist()
    left = unexplained(sums, [now], [*aims, *readings, *before]).item()
    with_one = min(unexplained(sums, [now], [*own, *before]).item() for own in (aims, readings))
    if with_one < _ROUNDING * len(table) or left > _MOST * with_one:
        return 0.0
    answers = unexplained(sums, [now, *aims[:2]], before)[0, 1:]  # it may be logged a sample late
    return float(np.sign(answers[np.abs(answers).argmax()]))


def opposes_outputs(part: Signals, column: int, past: Sequence[Term]) -> tuple[Array, Array]:
    """Whether an input works against the outputs' earlier level; and against their latest surprise.

    The first is integral action against a slow load. An output also helps to guess an input that is
    logged with noise, but then with the other sign. The second may be a plant that acts at once.
    """
    present = [(own, 0) for own in (column, *part.outputs)]
    table = lag_table(part.training, [*past, *present])
    table -= table.mean(axis=0)
    known = table[:, : len(past)]
    inverse = np.linalg.inv(known.T @ known + FLOOR * len(table) * np.eye(len(past)))
    weights = inverse @ (known.T @ table[:, len(past) :])
    errors = table[:, len(past) :] - known @ weights
    if np.mean(errors[:, 0] ** 2) < _ROUNDING:
        return np.zeros(len(part.outputs)), np.zeros(len(part.outputs))
    # Each channel's weights, summed over its lags, in standard errors that allow for bursts.
    summing = np.array([[channel == own for channel, _ in past] for own, _ in present], float)
    influence = known @ (inverse @ summing.T)
    scores = summing @ weights / np.sqrt(influence.T**2 @ errors**2 + 1e-300)
    gains = scores[0, 1:]
    directions = np.sign(gains) * (abs(gains) > _CLEAR_GAIN)
    sizes = np.linalg.norm(errors, axis=0) + 1e-150
    links = errors[:, 0] @ errors[:, 1:] / (sizes[0] * sizes[1:])
    slowly = scores[1:, 0] * directions < -_CLEAR_ANSWER
    # A strong link within one sample blurs the gain, and a plant that acts at once must keep it.
    strong = links**2 > _MOST
    return directions * (slowly & ~strong), directions * (strong & (links * directions < 0))

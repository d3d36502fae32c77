"""The lag at which each input starts to move the outputs.

For every candidate lag, a long ARX model is given the input from that lag on. Its coefficients
have a prior that says a response starts there and fades, and the lag is judged by the marginal
likelihood. Unlike a threshold on an impulse response, this also finds responses that start gently.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.advice.excerpt import FLOOR, centred_sums, excerpt, lag_table, rows_left, unexplained
from engine.advice.feedback import fed_back
from engine.arrays import Array, Frozen, Indices
from engine.data.signals import Record, Signals
from engine.progress import Progress, Report, silent

WINDOW = 20  # input lags that a response is fitted with
OWN_LAGS = 14  # past outputs, which model the noise as well as the plant
COLUMNS = 240  # input lags searched, over all inputs
LEAST_SPAN = 48 + WINDOW  # for each input, however many there are
DECISIVE = 6.0  # in log likelihood
_GAINS = 10.0 ** np.arange(-1, 13, 0.5)


@dataclass(frozen=True, eq=False)
class DeadTime(Frozen):
    channel: str  # the input's name
    first_lag: int  # 0 only for direct feedthrough
    lags: Indices
    evidence: Array  # one value for each of `lags`; both are empty if the records are too short
    clear: bool  # whether the data shows a response at all
    evidence_label: str = "Evidence for a response that starts at this lag (log likelihood ratio)"

    @property
    def samples(self) -> int:
        """The dead time of a structure whose input lags start at 1."""
        return max(self.first_lag - 1, 0)

    @property
    def message(self) -> str:
        if not self.clear:
            return f"The data shows no clear response to '{self.channel}': no dead time is assumed."
        if self.first_lag == 0:
            return f"'{self.channel}' acts within the same sample: there is no dead time."
        return (
            f"'{self.channel}' first acts at lag {self.first_lag}: a dead time of "
            f"{self.samples} sample{'' if self.samples == 1 else 's'}."
        )


def suggest_dead_times(signals: Signals, report: Report = silent) -> tuple[DeadTime, ...]:
    """One for each input. Data that shows nothing gives a first lag of 1."""
    part = excerpt(signals)
    names = [signals.channels[column].name for column in signals.inputs]
    span = _span(part)
    if span < 3:
        return tuple(DeadTime(name, 1, np.arange(0), np.empty(0), False) for name in names)
    window = min(WINDOW, max(2, span // 3))
    terms = [(c, lag) for c in part.inputs for lag in range(span + 1)]
    terms += [(c, lag) for c in part.outputs for lag in range(min(OWN_LAGS, window) + 1)]
    table = lag_table([_from_rest(r, part, span) for r in part.training], terms)
    sums = centred_sums(table)
    # A controller's output follows the measurement of the same instant, which is no response.
    first = dict(zip(part.inputs, map(int, fed_back(part)), strict=True))
    targets = [terms.index((c, 0)) for c in part.outputs]
    found = []
    for name, column in zip(names, part.inputs, strict=True):
        report(Progress("Finding dead times", len(found) / len(names)))
        own = [i for i, (c, lag) in enumerate(terms) if c == column and lag >= first[c]]
        rest = [i for i, (c, lag) in enumerate(terms) if c != column and lag >= first.get(c, 1)]
        left = unexplained(sums, own + targets, rest)
        evidence = _evidence(left, len(own), window, len(table) - len(rest))
        found.append(_earliest(name, first[column] + np.arange(evidence.shape[1]), evidence))
    return tuple(found)


def _span(part: Signals) -> int:
    """The longest lag that leaves most rows, and several for each coefficient."""
    total, inputs = rows_left(part.training, 0), len(part.inputs)
    for span in range(max(COLUMNS // inputs, LEAST_SPAN), 0, -1):
        rows = rows_left(part.training, span)
        coefficients = (span + 1) * inputs + min(OWN_LAGS, span) * len(part.outputs)
        if rows >= max((0.7 if span <= LEAST_SPAN else 0.9) * total, 2.5 * coefficients):
            return span
    return 0


def _from_rest(record: Record, part: Signals, span: int) -> Record:
    """A step test is taken to start at rest, because long lags would cost it its first step."""
    moves = np.diff(record.values[:, part.inputs], axis=0).any(axis=1)
    if moves.sum() > 4:
        return record
    held = np.pad(record.values, ((span, 0), (0, 0)), mode="edge")
    return Record(held, np.pad(record.measured, (span, 0)))


def _evidence(sums: Array, count: int, window: int, rows: int) -> Array:
    """(outputs, starts), from the sums of products of `count` input lags and then the outputs."""
    spans = sliding_window_view(np.arange(count), window)
    grams, crosses = sums[spans[:, :, None], spans[:, None, :]], sums[spans, count:]
    energy = np.diag(sums)[count:]
    best = np.full((len(spans), len(energy)), -np.inf)
    for shape in _response_shapes(window):
        strengths, axes = np.linalg.eigh(shape.T @ grams @ shape)
        strengths = np.maximum(strengths, FLOOR)
        projections = (axes.transpose(0, 2, 1) @ shape.T @ crosses) ** 2
        scaled = _GAINS[:, None] / strengths.max() * strengths[:, None, :]
        explained = (scaled / (1 + scaled) / strengths[:, None, :]) @ projections
        fit = -rows * np.log(np.maximum(1 - explained / energy, FLOOR))
        best = np.maximum(best, (fit - np.log1p(scaled).sum(axis=2)[..., None]).max(axis=1) / 2)
    return best.T


@cache
def _response_shapes(window: int) -> tuple[Array, ...]:
    """Square roots of prior covariances: brief and rough, abrupt and smooth, gentle and smooth."""
    lag = np.arange(window)
    steps = np.tril(np.ones((window, window)))
    shapes = []
    for decay, roughness, start in ((0.4, 1, 1), (0.8, 1, 1), (0.85, 0.1, 1), (0.8, 1, None)):
        if start is None:
            shapes.append(decay ** lag[:, None] * (steps @ steps) * np.where(lag, 0.3, 1))
        elif roughness == 1:
            shapes.append(np.diag(decay**lag))
        else:
            shapes.append(decay ** lag[:, None] * steps * np.where(lag, 0.3, 1))
    return tuple(shapes)


def _earliest(name: str, lags: Indices, evidence: Array) -> DeadTime:
    """The first response among the outputs that clearly have one."""
    # A dead time that is too long hides the cause from a model; one too short only wastes lags.
    belief = evidence - 1.5 * np.log(np.maximum(lags, 1)) - DECISIVE * (lags == 0)
    starts, strength = belief.argmax(axis=1), belief.max(axis=1)
    clear = np.flatnonzero(strength > DECISIVE)
    if not len(clear):
        return DeadTime(name, 1, lags, evidence[strength.argmax()], False)
    output = min(clear, key=lambda index: (starts[index], -strength[index]))
    return DeadTime(name, int(lags[starts[output]]), lags, evidence[output], True)

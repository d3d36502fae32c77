"""The faults of a run's channels, each judged in the light of the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.base.arrays import Array, Indices, Mask, runs_of, thinned
from engine.data.diagnosis.instruments import find_sensor, saturation_levels
from engine.data.diagnosis.operation import count_moves
from engine.data.faults.frozen import frozen_values, unresponsive
from engine.data.faults.outliers import (
    LONGEST_SPIKE,
    cut_short,
    dropouts,
    fill_values,
    spikes,
    step_size,
    wild_values,
)
from engine.data.instruments.sensors import wrap_period
from engine.data.signals import Role

FaultKind = Literal["spikes", "fill_values", "frozen", "cut_line", "saturated"]
_REACH = 50  # rows after an input's edge in which a jump of an output may be the response
_REACH_OF_ONE_STEP = 5
_FEWEST_WITNESSES = 3
_BRIEFLY = 0.07  # of a run's rows
_MANY_MOVES = 12
_SHORTEST_RELEASE = 10  # rows between two stays at a limit


@dataclass(frozen=True)
class Fault:
    """Rows of one channel that hold no measurement."""

    column: int
    start: int
    stop: int  # the first row after it
    kind: FaultKind


class _Trace:
    """One channel's logged values, from which faults are taken out as they are found."""

    def __init__(self, values: Array, column: int, role: Role) -> None:
        self.column = column
        self.role = role
        self.rows = np.flatnonzero(np.isfinite(values))
        self.values = values[self.rows]
        self.faults: list[Fault] = []

    def take_out(self, faulty: Mask, kind: FaultKind) -> None:
        if not faulty.any() or faulty.all():
            return
        for start, stop in runs_of(faulty):
            rows = int(self.rows[start]), int(self.rows[stop - 1]) + 1
            self.faults.append(Fault(self.column, *rows, kind))
        self.rows = self.rows[~faulty]
        self.values = self.values[~faulty]


def find_faults(values: Array, roles: Sequence[Role]) -> list[Fault]:
    """In the (rows, channels) of one run, in the order of rows. Unused channels are skipped."""
    traces = [
        _Trace(values[:, column], column, role)
        for column, role in enumerate(roles)
        if role != "unused" and np.isfinite(values[:, column]).sum() > 1
    ]
    for trace in traces:
        measured = trace.role in ("output", "disturbance")
        trace.take_out(fill_values(trace.values, full_scale=measured), "fill_values")
        if trace.rows[-1] == len(values) - 1 and cut_short(trace.values):
            trace.take_out(trace.rows == trace.rows[-1], "cut_line")
    outputs = [trace for trace in traces if trace.role == "output"]
    inputs = [trace for trace in traces if trace.role in ("input", "disturbance")]
    lost = _lost_connection(values, outputs, inputs)
    for trace in traces:
        trace.take_out(lost[trace.rows] & (trace.values == 0), "fill_values")
    for trace in outputs:
        if period := wrap_period(trace.values):
            trace.values = np.unwrap(trace.values, period=period)
        trace.take_out(_unexplained(trace, dropouts(trace.values), inputs), "fill_values")
        suspect = wild_values(trace.values) | spikes(trace.values)
        trace.take_out(_unexplained(trace, suspect, inputs), "spikes")
    for trace in inputs:
        trace.take_out(_glitches(trace, outputs, len(values)), "spikes")
    actuators = [trace.column for trace in inputs if trace.role == "input"]
    switched_off = (values[:, actuators] == 0).all(axis=1) & bool(actuators)
    for trace in inputs:
        frozen = frozen_values(trace.values, trace.role)
        for start, stop in runs_of(frozen).tolist():  # a rest stills what the actuators drive
            frozen[start:stop] = not switched_off[trace.rows[start:stop]].all()
        trace.take_out(frozen, "frozen")
    for trace in outputs:
        trace.take_out(frozen_values(trace.values, trace.role), "frozen")
        trace.take_out(_saturated(trace.values, inputs), "saturated")
        causes = [np.interp(trace.rows, own.rows, own.values) for own in inputs]
        trace.take_out(unresponsive(trace.values, causes), "frozen")
    faults = (fault for trace in traces for fault in trace.faults)
    return sorted(faults, key=lambda fault: (fault.start, fault.column))


def _lost_connection(values: Array, outputs: Sequence[_Trace], inputs: Sequence[_Trace]) -> Mask:
    """Rows in which all tags read zero, and which an output enters and leaves as it never moves."""
    used = values[:, [trace.column for trace in (*inputs, *outputs)]]
    zeros = ((used == 0) | np.isnan(used)).all(axis=1)
    lost = np.zeros(len(values), bool)
    for trace in outputs if inputs and zeros.any() else ():
        there = zeros[trace.rows]
        steps = np.diff(trace.values)
        live = steps[~(there[1:] | there[:-1])]
        if not _is_gradual(np.cumsum(live)):
            continue
        borders = np.pad(abs(steps), 1, constant_values=np.inf)
        for start, stop in runs_of(there).tolist():
            if np.min(borders[[start, stop]]) > 3 * abs(live).max():
                lost[trace.rows[start] : trace.rows[stop - 1] + 1] = True
    return lost


def _saturated(values: Array, inputs: Sequence[_Trace]) -> Mask:
    """Stays at a limit in which a sensor's noise vanishes, as it would not at a plant's end stop.

    Zero is no such limit: a flow that is shut off reads so too. And a limit that a log with many
    moves only touches is left for a nonlinear model to learn.
    """
    found = np.zeros(len(values), bool)
    for limit in saturation_levels([values], actuator=False):
        there = values == limit
        sensor = find_sensor([values[~there]])
        noisy = sensor.noise > max(sensor.resolution / 2, 1e-4 * float(np.ptp(values)))
        rich = sum(count_moves(trace.values[None]) for trace in inputs) > _MANY_MOVES
        if limit and noisy and not (rich and there.mean() < _BRIEFLY):
            found |= there
    # Noise that dips under the limit shows only its lower half.
    for start, stop in runs_of(~found).tolist() if found.any() else ():
        found[start:stop] = stop - start < _SHORTEST_RELEASE
    return found


def _unexplained(output: _Trace, suspect: Mask, inputs: Sequence[_Trace]) -> Mask:
    """The suspects, less those that may be a fast plant's answer to a step or a pulse."""
    if not suspect.any():
        return suspect
    unexplained = suspect.copy()
    groups = runs_of(suspect)
    jumps = np.abs(np.diff(output.values, prepend=output.values[1]))
    gradual = _is_gradual(output.values[~suspect])
    for trace in inputs:
        for start, stop in groups[_may_answer(output.rows, jumps, groups, trace, gradual)]:
            unexplained[start:stop] = False
    return unexplained


def _is_gradual(values: Array) -> bool:
    """Whether a channel takes several samples to cross its range."""
    return len(values) > 1 and bool(np.ptp(values) > 3 * np.abs(np.diff(values)).max())


def _may_answer(rows: Indices, jumps: Array, groups: Indices, cause: _Trace, gradual: bool) -> Mask:
    """For each group of an output's samples, whether it jumps as it does after edges of `cause`."""
    steps = np.abs(np.diff(cause.values, prepend=cause.values[0]))
    sudden = (steps > 5 * np.median(steps)) & (steps > 0.1 * steps.max())
    edges = np.searchsorted(rows, cause.rows[sudden])
    if not len(edges):
        return np.zeros(len(groups), bool)
    some = thinned(len(edges), 1000)
    answers = np.array([jumps[edge : edge + _REACH].max(initial=0) for edge in edges[some]])
    largest = np.quantile(answers / steps[sudden][some], 0.25, method="lower") * steps.max()
    # A single step has no other to show what its answer looks like.
    reach = _REACH if len(edges) > 1 else _REACH_OF_ONE_STEP
    # After a step in the first rows, the level before the response looks like the outlier.
    leading = groups[:, 0] == 0
    entries = np.where(leading, groups[:, 1].clip(max=len(jumps) - 1), groups[:, 0])
    follows = np.searchsorted(edges, entries, "right") > np.searchsorted(edges, entries - reach)
    comparable = jumps[entries] <= 1.5 * largest
    if gradual and len(runs_of(sudden)) <= 2:  # that is the answer to a lone step, ramp or pulse
        comparable[:] = False
    answers_edge = follows & (comparable | _mirrors_edges(groups, edges, len(jumps)))
    if gradual:  # a plant that takes its time is out and back at once only if its cause is
        pulses = np.searchsorted(rows, cause.rows[_pulses(cause.values) & sudden])
        recent = pulses.searchsorted(entries, "right") > pulses.searchsorted(entries - reach)
        answers_edge &= recent | (groups[:, 1] - groups[:, 0] > LONGEST_SPIKE)
    return np.asarray(np.where(leading, entries >= edges[0], answers_edge))


def _pulses(values: Array) -> Mask:
    """The rows with a step that another one soon takes back, by more than half."""
    steps = np.diff(values, prepend=values[0])
    later = np.append(steps[1:], np.zeros(LONGEST_SPIKE + 1))
    following = np.lib.stride_tricks.sliding_window_view(later, LONGEST_SPIKE + 1)
    return np.asarray((-following * steps[:, None] > steps[:, None] ** 2 / 2).any(axis=1))


def _mirrors_edges(groups: Indices, edges: Indices, count: int) -> Mask:
    """Whether each group begins and ends equally soon after two edges, as a shut-off flow does."""
    latest = np.searchsorted(edges, groups, "right") - 1
    delays = groups - edges[latest]
    in_step = (np.abs(delays[:, 1] - delays[:, 0]) <= 1) & (latest[:, 1] > latest[:, 0])
    edges_are_rare = 20 * len(edges) < count  # or else that happens by chance
    return np.asarray(in_step & edges_are_rare)


def _glitches(trace: _Trace, outputs: Sequence[_Trace], count: int) -> Mask:
    """An input's outliers that no output answers. A real pulse of that size would stand out."""
    suspect = wild_values(trace.values)
    if trace.role == "disturbance":
        suspect |= spikes(trace.values)
    if not outputs or not suspect.any():
        return np.zeros_like(suspect)
    pulses = runs_of(suspect)
    rest = trace.values[~suspect]
    if suspect[0] and np.ptp(rest) < 6 * step_size(rest):
        suspect[: pulses[0, 1]] = False  # the level before the log's only step
    starts = trace.rows[pulses[:, 0]]
    reach = max(30, count // (10 * len(pulses)))
    stops = trace.rows[pulses[:, 1] - 1] + reach
    for output in outputs:
        for start, stop in pulses[_answered(output, np.column_stack([starts, stops]), count)]:
            suspect[start:stop] = False
    return suspect


def _answered(output: _Trace, windows: Indices, count: int) -> Mask:
    """For each window of rows, whether the output moves faster in it than outside all of them.

    An output that was not logged there, or never moves, cannot deny it.
    """
    values = np.interp(np.arange(count), output.rows, output.values)
    outside = np.ones(count, bool)
    for start, stop in windows:
        outside[max(start - 1, 0) : stop] = False
    logged = np.diff(np.searchsorted(output.rows, windows))[:, 0]
    answered: Mask = logged < _FEWEST_WITNESSES
    for span in (own for own in (1, 4, 16, 64, 256) if own < count / 4):
        moves = np.abs(values - np.concatenate([np.full(span, values[0]), values[:-span]]))
        usual = moves.max(where=outside, initial=0)
        answered |= [moves[start:stop].max() >= 1.5 * usual for start, stop in windows]
    return answered

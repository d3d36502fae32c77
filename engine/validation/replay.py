"""Run a model on raw rows: prepare them, estimate, and return to the log's own time grid."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array, Mask
from engine.dynamics.equilibrium import steady_state
from engine.errors import Problem
from engine.model import Model
from engine.preparation.pipeline import Pipeline
from engine.preparation.prepared import Prepared
from engine.preparation.resampling import spread_repeats, unbroken
from engine.progress import Report, silent

FREE_RUN = 0  # as a horizon


@dataclass(frozen=True, eq=False)
class Replayed:
    estimates: Array  # (rows, targets); the starting rows repeat the measurement
    scored: Mask  # (rows,): true estimates, as against starting rows and a look-ahead's last ones


def starting_rows(data: Prepared, memory: int) -> int:
    """How many raw rows it takes to fill a memory of this many samples."""
    return int(data.known[min(max(memory, 1), len(data.known)) - 1]) + 1


def replay(
    model: Model,
    pipeline: Pipeline,
    time: Array,
    values: Array,
    horizon: int = FREE_RUN,
    initial: int | None = None,
    report: Report = silent,
) -> Replayed:
    """Estimate one unbroken stretch. No row's estimate depends on that row's or later targets.

    `initial` measured rows start it: by default the model's memory, and with 0 a steady state.
    """
    targets, rows = model.targets, np.arange(len(time))
    if initial == 0:
        return _from_rest(model, pipeline, time, values, report)
    data = pipeline.prepare(time, values, targets)
    initial = min(initial or starting_rows(data, model.memory), len(rows))
    if horizon == FREE_RUN:
        origin = int(np.searchsorted(data.known, initial)) - 1
        if origin < (wanted := min(max(model.memory - 1, 0), int(data.positions[initial - 1]))):
            # Too few rows for the filters' windows: hold the last given one in place of the rest.
            data, origin = pipeline.prepare(time, _held(values, targets, initial), targets), wanted
        origins = np.full(len(rows), origin)
    else:
        initial = min(max(initial, starting_rows(data, 1)), len(rows))
        blind = np.searchsorted(data.known, np.maximum(rows, initial)) - 1
        origins = np.minimum(np.ceil(data.positions).astype(np.int64) - horizon, blind)
        origins = np.maximum(origins, max(blind[0], 0))
    estimates = model.forecast(data.values, origins, data.positions, report)
    if data.removed.any():
        estimates += data.removed_at_rows(targets)
    estimates[:initial] = values[:initial, targets]
    seen_ahead = data.positions <= len(data.values) - 1 - model.lead
    return Replayed(estimates, (rows >= initial) & seen_ahead)


def replay_log(
    model: Model,
    pipeline: Pipeline,
    time: Array,
    values: Array,
    horizon: int = FREE_RUN,
    initial: int | None = None,
    report: Report = silent,
) -> tuple[Replayed, int]:
    """Estimate a whole log, starting anew after each long gap; also say how many starts it took."""
    estimates = np.full((len(time), len(model.targets)), np.nan)
    scored, clock = np.zeros(len(time), bool), spread_repeats(time - time[0])
    filled, pieces = unbroken(clock, values, pipeline.held, model.drivers, pipeline.resample)
    for rows in pieces:
        if initial != 0:
            _require_start(model, pipeline, clock[rows], filled[rows], initial, rows.start)
        own = replay(model, pipeline, clock[rows], filled[rows], horizon, initial, report)
        estimates[rows], scored[rows] = own.estimates, own.scored
    if not pieces:
        names = ", ".join(model.channels[column].name for column in model.drivers)
        raise Problem(f"The log has no rows with values of {names} to drive the model.")
    return Replayed(estimates, scored), len(pieces)


def _from_rest(
    model: Model, pipeline: Pipeline, time: Array, values: Array, report: Report
) -> Replayed:
    blank = values.copy()
    blank[:, model.targets] = 0
    data = pipeline.prepare(time, blank)
    start = data.values.copy()
    start[0] = steady_state(model, start[0, model.drivers])
    estimates = model.forecast(start, np.zeros(len(time), np.int64), data.positions, report)
    return Replayed(estimates + data.removed_at_rows(model.targets), np.ones(len(time), bool))


def _require_start(
    model: Model, pipeline: Pipeline, time: Array, values: Array, initial: int | None, first: int
) -> None:
    after_gap = f" after the gap before row {first + 1}" if first else ""
    for column in model.targets:
        name, present = model.channels[column].name, np.isfinite(values[:, column])
        if not present[:initial].any():
            raise Problem(
                f"The simulation needs a measured '{name}' to start from{after_gap}. "
                "Use --initial 0 to start from a steady state."
            )
        needed = initial or model.memory * pipeline.sample_time / pipeline.resample.sample_time
        given = len(present) - int(present[::-1].argmax())
        if given < min(needed, len(time)):
            raise Problem(
                f"The simulation starts from {needed:.0f} measured rows{after_gap}, but '{name}' "
                f"has only {given}. Use --initial {given}."
            )


def _held(values: Array, columns: list[int], rows: int) -> Array:
    held = values.copy()
    for column in columns:
        given = values[:rows, column]
        held[rows:, column] = given[np.isfinite(given)][-1]
    return held

"""Running a stored model on a new log, and planning the test that gives the next one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.grade.next_test import Limits, PlantTest, design_test
from engine.analysis.validation.replay import Replayed, replay_log
from engine.analysis.validation.trust import hole_notes
from engine.base.arrays import Array, Mask
from engine.base.errors import Problem
from engine.data.advice.findings import RANGE_MARGIN
from engine.data.assembly import pick_columns, source_columns
from engine.data.dataset import Run, Span, Use
from engine.data.faults.finding import Fault
from engine.data.faults.options import Screening
from engine.data.formulas.calculated import recalculated
from engine.data.log import Log
from engine.data.preparation.screening import describe_faults, left_out, without_faults
from engine.data.sampling.clock import is_even, spread_repeats, usual_step
from engine.data.sampling.resampling import held_through
from projects.document import SavedModel
from projects.grading import graded
from projects.operations import require_channels
from projects.viewing import uncertainty_of

_FITTED: tuple[Use, ...] = ("training", "validation")


@dataclass(frozen=True, eq=False)
class SimulatedLog:
    """One row for each row of a log."""

    time: Array
    values: Array  # the log's values of the model's channels; NaN where it has none, or a fault
    estimates: Array
    scored: Mask
    notes: tuple[str, ...]


def simulate_log(
    saved: SavedModel,
    log: Log,
    horizon: int,
    initial: int | None,
    screening: Screening | None = None,
) -> SimulatedLog:
    """Faults are left out as they were in training, unless `screening` says otherwise."""
    everything = source_columns(saved.dataset, log)
    sources = [everything[column] for column in saved.dataset.used]
    step = saved.pipeline.resample.sample_time
    clock = np.arange(len(log.values)) * step if log.time is None else log.time
    spans = (Span(0, len(clock), "test"),)
    whole = Run(
        log.name,
        clock,
        pick_columns(log.values, everything),
        spans,
        start=log.start,
        texts=log.texts,
    )
    logged = recalculated(saved.dataset, whole).columns(saved.dataset.used)
    needed = saved.model.drivers if initial == 0 else range(len(sources))
    missing = (at for at in needed if sources[at] is None and np.isnan(logged[:, at]).all())
    require_channels(saved, missing, log.name)
    run = replace(whole, values=logged)
    screening = screening or saved.pipeline.screening
    pipeline = saved.pipeline if screening.instruments else replace(saved.pipeline, instruments=())
    faults = _faults(saved, run, screening, initial or 0)
    values = pipeline.corrected(clock, without_faults(logged, faults))
    replayed, starts = replay_log(saved.model, pipeline, clock, values, horizon, initial)
    own_step = usual_step(clock)
    has_empty_inputs = np.isnan(logged[:, saved.model.drivers]).any()
    notes = {
        f"The log has no times; its rows are taken to be {step:g} s apart.": log.time is None,
        f"Steps of {own_step:g} s were resampled to the model's {step:g} s.": (
            not is_even(clock, step)
        ),
        f"Left out {describe_faults(faults, saved.channels)}.": bool(faults),
        "Inputs were held across their empty cells.": has_empty_inputs,
        "Nothing was simulated: the starting rows fill the whole log.": not replayed.scored.any(),
        f"The simulation starts anew after each of {starts - 1} long gaps.": starts > 1,
    }
    said = [text for text, applies in notes.items() if applies]
    said += pipeline.instrument_notes()
    received = pipeline.with_positions(clock, values)
    said += _range_notes(saved, received, replayed)
    if replayed.scored.any():
        said += _hole_notes(saved, received[replayed.scored])
    return SimulatedLog(clock, values, replayed.estimates, replayed.scored, tuple(said))


def half_widths(saved: SavedModel, run: SimulatedLog) -> Array:
    """(rows, targets): of the 95% band around a free run; zero in the rows that it starts from."""
    uncertainty = uncertainty_of(saved)
    values = np.column_stack([held_through(column) for column in run.values.T])
    values[:, saved.model.targets] = run.estimates
    time = spread_repeats(run.time - run.time[0], run.values)
    widths = [
        uncertainty.half_widths_at_rows(saved.pipeline, time, values, run.scored, index)
        for index in range(len(saved.model.targets))
    ]
    return np.where(run.scored[:, None], np.column_stack(widths), 0.0)


def planned_test(
    saved: SavedModel, limits: Limits = (), duration: float | None = None
) -> PlantTest:
    """The test from which this model would learn the most."""
    if saved.model.inverse:
        raise Problem(f"'{saved.name}' is an inverse model. Name a model of the plant itself.")
    uncertainty = uncertainty_of(saved)
    saved = graded(saved)
    evidence = saved.trained.evidence
    if evidence is None or saved.pair is None:
        raise Problem(f"The log of '{saved.name}' is too short to size a test by.")
    known = saved.trained.plant, uncertainty.signals, evidence, saved.pair
    return design_test(*known, limits, duration, uncertainty)


def _hole_notes(saved: SavedModel, values: Array) -> Iterator[str]:
    stretches = (own for use in _FITTED for own in saved.pipeline.stretches(saved.dataset, use))
    return hole_notes(saved.model, [own.values for own in stretches], values)


def _faults(saved: SavedModel, run: Run, screening: Screening, initial: int) -> list[Fault]:
    """The rows that were named as the start count, whatever placeholders follow them."""
    faults = []
    for fault in left_out(run, saved.channels, screening):
        given = fault.column in saved.model.targets and fault.kind != "fill_values"
        start = max(fault.start, initial) if given else fault.start
        if start < fault.stop:
            faults.append(replace(fault, start=start))
    return faults


def _range_notes(saved: SavedModel, values: Array, replayed: Replayed) -> Iterator[str]:
    """Where an input or an estimate goes beyond what the model was trained on."""
    training = [stretch.values for stretch in saved.pipeline.stretches(saved.dataset, "training")]
    lows = np.fmin.reduce([np.fmin.reduce(values) for values in training])
    highs = np.fmax.reduce([np.fmax.reduce(values) for values in training])
    simulated = values.copy()
    simulated[:, saved.model.targets] = replayed.estimates
    for channel, course, low, high in zip(saved.channels, simulated.T, lows, highs, strict=True):
        excess = np.where(replayed.scored, np.maximum(low - course, course - high), np.nan)
        outside = np.flatnonzero(excess > RANGE_MARGIN * (high - low))
        if len(outside):
            furthest = course[outside[excess[outside].argmax()]]
            yield (
                f"'{channel.name}' leaves the training range ({low:.4g} to {high:.4g}) at row "
                f"{outside[0] + 1}, and reaches {furthest:.4g}. The model extrapolates in "
                f"{len(outside):,} of {len(course):,} rows."
            )

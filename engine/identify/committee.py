"""Choose among a search's trials: a linear model, or a committee of gated ones."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Array
from engine.identify.cross_validation import restarted_error
from engine.identify.search import Search
from engine.identify.task import Task
from engine.identify.trial import Trial
from engine.progress import Report
from engine.refine.draft import averaged
from engine.refine.runs import Runs
from engine.refine.simulation import Simulation

CLEARLY = 0.04  # in log error: by how much regions must beat a linear model
FINALISTS = 12
SHARED = 0.2  # the part of their overfitting that trials have in common, and averaging keeps
DOUBT = 0.35


def best_single(search: Search) -> Trial:
    linear, leaders = search.ranked(linear=True)[0], search.leaders()
    return leaders[0] if leaders and leaders[0].score < linear.score - CLEARLY else linear


def choose(search: Search, most: int, report: Report) -> list[Trial]:
    if (best := best_single(search)).linear:
        return [best]
    finalists = search.leaders()[:FINALISTS]
    return committee(search.task, finalists, most, report)


def committee(task: Task, finalists: Sequence[Trial], most: int, report: Report) -> list[Trial]:
    """Add, one at a time, the trial that lowers the expected error most."""
    strange = _strange_inputs(task)
    responses = np.array([_response([trial], task, strange, report) for trial in finalists])
    consensus = np.median(responses, axis=0)
    typical = np.median(np.mean((responses - consensus) ** 2, axis=1)) + 1e-24

    def expected(trials: list[Trial]) -> float:
        overfit = np.mean([trial.error**2 - trial.fit**2 for trial in trials])
        square = fit_of(trials, task.runs, report) ** 2 + overfit * (
            SHARED + (1 - SHARED) / len(trials)
        )
        dissent = np.mean((_response(trials, task, strange, report) - consensus) ** 2)
        return float(math.log(square) / 2 + DOUBT * math.log(1 + dissent / typical))

    chosen, reached = list[Trial](), math.inf
    while len(chosen) < min(most, len(finalists)):
        options = {trial: expected([*chosen, trial]) for trial in finalists if trial not in chosen}
        best = min(options, key=options.__getitem__)
        if chosen and options[best] > reached - 0.005:
            break
        chosen, reached = [*chosen, best], options[best]
    return chosen


def fit_of(trials: Sequence[Trial], runs: Runs, report: Report) -> float:
    simulation = Simulation([averaged([trial.draft for trial in trials])], runs, report)
    return restarted_error(simulation, simulation.weights)


def _strange_inputs(task: Task) -> list[Runs]:
    """The recorded drivers, met at other times and so in other states."""
    values, strange = task.runs.values, []
    for others in (values[:, ::-1], np.roll(values, int(0.38 * values.shape[1]), axis=1)):
        changed = others.copy()
        changed[task.target] = values[task.target]
        strange.append(replace(task.runs, values=changed))
    return strange


def _response(trials: Sequence[Trial], task: Task, strange: list[Runs], report: Report) -> Array:
    draft = averaged([trial.draft for trial in trials])
    simulations = [Simulation([draft], runs, report) for runs in strange]
    errors = np.concatenate([s.errors(s.weights, task.horizons[-1])[:, 0] for s in simulations])
    return np.clip(np.nan_to_num(errors, nan=100), -100, 100)

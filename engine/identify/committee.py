"""Choose among a search's trials, and refit the chosen on all data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from engine.identify.search import Search
from engine.identify.trial import Trial
from engine.parallel import in_parallel
from engine.progress import Report
from engine.refine.descent import descend
from engine.refine.draft import averaged
from engine.refine.runs import FREE_RUN, Runs
from engine.refine.simulation import Simulation

CLEARLY = 0.03  # in log error: by how much regions must beat a linear model
NEARLY = 0.3


def free_run_error(trials: Sequence[Trial], runs: Runs) -> float:
    simulation = Simulation([averaged([trial.draft for trial in trials])], runs)
    return simulation.error(simulation.weights, FREE_RUN)


def choose(search: Search, most: int, tick: Callable[[], None] = lambda: None) -> list[Trial]:
    linear, leaders = search.ranked(linear=True)[:1], search.leaders()
    if not leaders or (linear and leaders[0].score > linear[0].score - CLEARLY):
        return linear
    near = [trial for trial in leaders if trial.score < leaders[0].score + NEARLY]
    return agreeing(near[: 2 * most], search.task.validation, most, tick)


def agreeing(
    trials: Sequence[Trial], runs: Runs, most: int, tick: Callable[[], None]
) -> list[Trial]:
    """The first trial and those that mix well with it: averaged dynamics can be worse than each."""
    chosen, errors = [], []
    for trial in trials:
        tick()
        own = free_run_error([trial], runs)
        if not chosen or free_run_error([*chosen, trial], runs) < min(
            1.1 * errors[0], np.mean([*errors, own])
        ):
            chosen.append(trial)
            errors.append(own)
        if len(chosen) == most:
            break
    return chosen


def refitted(trials: Sequence[Trial], runs: Runs, tick: Callable[[], None]) -> list[Trial]:
    done = dict(in_parallel([partial(_refit, trial, runs) for trial in trials], tick))
    return agreeing([done[index] for index in range(len(trials))], runs, len(trials), tick)


def _refit(trial: Trial, runs: Runs, report: Report) -> Trial:
    simulation = Simulation([trial.draft], runs, report)
    weights = simulation.weights
    for weights in islice(
        descend(simulation, weights, trial.horizon, trial.regularisation, 0.002), 25
    ):
        pass
    if simulation.error(weights, FREE_RUN) > 1.1 * simulation.error(simulation.weights, FREE_RUN):
        return trial
    draft = trial.draft.with_weights(weights)
    return replace(trial, draft=draft, history=(*trial.history, draft))

"""Trials that change one thing in a good one, and train on from where it stopped."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from engine.identify import growth
from engine.identify.starts import ITERATIONS, MOST_FEATURES, gate_features
from engine.identify.task import MOST_OWN_LAGS, Task
from engine.identify.trial import Trial, train
from engine.progress import Report
from engine.refine.draft import EXPERT, GATE
from engine.refine.simulation import Simulation

MOST_MEMBERS = 3
MOST_TAIL = 8
MOST_WEIGHTS = 700


def varied_trial(task: Task, parent: Trial, seed: int, report: Report) -> Trial:
    rng = np.random.default_rng(seed)
    changes = [_split_region, _split_region, _more_lags, _more_lags, _other_regularisation]
    if not task.scheduling:
        changes += [_wider_gate] + [_another_member] * 2 * (
            len(parent.draft.members) < MOST_MEMBERS
        )
    start = changes[rng.integers(len(changes))](task, parent, rng)
    unchanged = (
        start.draft.size == parent.draft.size and start.regularisation == parent.regularisation
    )
    if unchanged or start.draft.size > MOST_WEIGHTS:
        start = _other_regularisation(task, parent, rng)
    place, back = task.horizons.index(parent.horizon), rng.choice([0, 0, 1, 2])
    horizons = task.horizons[max(place - back, 0) : place + 2]
    stages = [(horizon, ITERATIONS * (1 + (horizon == horizons[0]))) for horizon in horizons]
    return train(task.runs, start, stages, report)


def _split_region(task: Task, trial: Trial, rng: Generator) -> Trial:
    draft, runs = trial.draft, replace(task.runs, measured=np.ones(len(task.runs), bool))
    simulation = Simulation([draft], runs)
    errors = simulation.errors(simulation.weights, min(trial.horizon, task.horizons[2]))[:, 0]
    member = int(rng.integers(len(draft.members)))
    return replace(trial, draft=growth.with_split(draft, runs, member, errors, rng))


def _more_lags(task: Task, trial: Trial, rng: Generator) -> Trial:
    old = trial.lags
    own = min(old.own + max(1, old.own // 2), MOST_OWN_LAGS)
    # Lags behind a tail would move all its windows.
    width = old.width + max(1, old.width // 2) * (not old.tail)
    choices = [
        replace(old, own=own),
        replace(old, width=width),
        replace(old, own=own, width=width),
        replace(old, tail=min(old.tail + 4, MOST_TAIL)),
        replace(old, shift=old.shift - 1, width=old.width + 1),
    ]
    lags = choices[rng.integers(len(choices))]
    if len(features := task.features(lags)) > MOST_FEATURES:
        return trial
    return replace(
        trial, lags=lags, draft=growth.seeing(trial.draft, task.runs, 0, EXPERT, features)
    )


def _wider_gate(task: Task, trial: Trial, rng: Generator) -> Trial:
    features = gate_features(task, trial, rng.choice(["motion", "all"]))
    member = int(rng.integers(len(trial.draft.members)))
    return replace(trial, draft=growth.seeing(trial.draft, task.runs, member, GATE, features))


def _another_member(task: Task, trial: Trial, rng: Generator) -> Trial:
    """Effects that add up, such as friction and saturation, need few regions if kept apart."""
    if rng.random() < 0.4:
        every = task.features(trial.lags)
        gate = experts = [every[rng.integers(len(every))]]
    else:
        gate = gate_features(task, trial, rng.choice(["inputs", "speed", "point", "level"]))
        experts = gate_features(task, trial, "motion") + gate
    member, units = len(trial.draft.members), 3 if len(gate) == 1 else 2
    draft = growth.seeing(growth.with_member(trial.draft), task.runs, member, EXPERT, experts)
    draft = growth.with_regions(draft, task.runs, gate, units, int(rng.integers(1 << 31)))
    return replace(trial, draft=draft)


def _other_regularisation(task: Task, trial: Trial, rng: Generator) -> Trial:
    return replace(trial, regularisation=trial.regularisation * rng.choice([0.25, 4]))

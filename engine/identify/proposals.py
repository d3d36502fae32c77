"""What to try next: linear models, new gated models, and variations of a good one."""

import math
from dataclasses import replace

import numpy as np

from engine.identify import growth
from engine.identify.task import Lags, Task
from engine.identify.trial import Trial, train
from engine.progress import Report
from engine.refine.descent import with_leverage
from engine.refine.draft import EXPERT, GATE
from engine.refine.runs import Feature
from engine.refine.simulation import Simulation

MOST_OWN_LAGS = 16
MOST_MEMBERS = 4
BOUND = 4.0  # on the scale where the training data spans ±1
IT = 20
STRENGTHS = (0.3, 1, 3, 10)
GATES = ("point", "all", "level", "motion", "inputs", "speed", "state")
CHANGES = ["split", "split", "lags", "lags", "gate", "member", "member", "strength"]


def linear_lags(task: Task) -> list[Lags]:
    """Without those that see the same, or more than the rows can determine."""
    always = [Lags(1, 1), Lags(0, 3)]  # the second cannot diverge
    orders = always + [Lags(n, n) for n in (2, 3, 4, 6, 8, 12, MOST_OWN_LAGS)]
    orders += [Lags(1, 2, 6), Lags(2, 4, 6), Lags(2, 3, shift=-1), Lags(4, 6, shift=-2)]
    if task.own_lags is None:
        orders += [Lags(n, width, integrates=True) for n, width in ((1, 1), (2, 1), (3, 3))]
    distinct = {tuple(task.features(lags)): lags for lags in reversed(orders)}
    most = min(len(task.runs) / 6, 80)
    kept = [lags for seen, lags in distinct.items() if len(seen) < most or lags in always]
    return sorted(kept, key=orders.index)


def linear_trial(task: Task, lags: Lags, report: Report) -> Trial:
    draft = growth.least_squares_draft(task, lags)
    (draft,) = with_leverage(Simulation([draft], task.runs, report), 250)
    stages = [(horizon, 1 if horizon == 1 else 8) for horizon in task.horizons]
    trial = train(task.runs, Trial(draft, lags, origin="linear"), stages, report)
    if math.isinf(trial.score) and task.own_lags is not None:  # no other lags can stand in
        bounded = replace(draft, limits=(-BOUND, BOUND))
        trial = train(task.runs, Trial(bounded, lags), stages, report)
    return trial


def gate_features(task: Task, trial: Trial, kind: str) -> list[Feature]:
    if task.scheduling:
        return [Feature(column, (lag,)) for column, lag in task.scheduling]
    own, draft = task.own_features(trial.lags), trial.draft
    effect = dict(zip(draft.features, np.abs(draft.weights[:, EXPERT]).sum(axis=0), strict=False))
    strongest = [
        max(task.driver_features(driver, trial.lags), key=lambda f: effect.get(f, 0))
        for driver in task.drivers
    ]
    level = own[: 1 - trial.lags.integrates]
    chosen = {
        "level": own[:1],
        "speed": own[1:2],
        "state": own[:3],
        "inputs": strongest,
        "point": level + strongest,
        "motion": level + own[1:2] + strongest,
        "all": task.features(trial.lags),
    }[kind]
    return chosen or strongest


def gated_trial(task: Task, linear: Trial, kind: str, seed: int, report: Report) -> Trial:
    """Regions on top of a linear model."""
    rng = np.random.default_rng(seed)
    features, units = gate_features(task, linear, kind), int(rng.choice([2, 3, 3, 4]))
    draft = growth.with_regions(linear.draft, task.runs, features, units, seed)
    low, high = task.end_stops if rng.random() < 0.7 else (-math.inf, math.inf)
    if not draft.integrates:
        low, high = max(low, -BOUND), min(high, BOUND)
    first = int(rng.choice([0, 0, 2]))
    start = Trial(
        replace(draft, limits=(low, high)),
        linear.lags,
        float(rng.choice(STRENGTHS)),
        origin=f"new {kind} h{first}",
    )
    return train(task.runs, start, [(h, IT // 2) for h in task.horizons[first:]], report)


def varied_trial(task: Task, parent: Trial, seed: int, report: Report) -> Trial:
    """One random change, trained on from where the parent stopped."""
    rng, runs = np.random.default_rng(seed), task.runs
    draft, lags, strength = parent.draft, parent.lags, parent.regularisation
    member = int(rng.integers(len(draft.members)))
    change = str(rng.choice(CHANGES))
    if (change == "gate" and task.scheduling) or (
        change == "member" and (len(draft.members) >= MOST_MEMBERS or task.scheduling)
    ):
        change = "split"
    if change == "split":
        simulation = Simulation([draft], replace(runs, measured=np.ones(len(runs), bool)), report)
        errors = simulation.errors(simulation.weights, min(parent.horizon, 40))[:, 0]
        draft = growth.with_split(draft, runs, member, errors, rng)
    elif change == "lags":
        more = int(rng.integers(5))
        own = min(lags.own + max(1, lags.own // 2), MOST_OWN_LAGS) if more in (0, 1) else lags.own
        width = (
            lags.width + max(1, lags.width // 2)
            if more in (1, 2, 4) and not lags.tail
            else lags.width
        )
        lags = replace(
            lags,
            own=own,
            width=width,
            tail=min(lags.tail + 4 * (more == 3), 8),
            shift=lags.shift - (more == 4),
        )
        draft = growth.seeing(draft, runs, 0, EXPERT, task.features(lags))
        change += str(more)
    elif change == "gate":
        kind = str(rng.choice(["motion", "all"]))
        draft = growth.seeing(draft, runs, member, GATE, gate_features(task, parent, kind))
        change += kind
    elif change == "member":
        kind = str(rng.choice([*GATES, "one", "one", "one"]))
        if kind == "one":
            every = task.features(lags)
            features = seen = [every[rng.integers(len(every))]]
        else:
            features = gate_features(task, parent, kind)
            seen = gate_features(task, parent, "motion") + features
        draft = growth.seeing(growth.with_member(draft), runs, len(draft.members), EXPERT, seen)
        draft = growth.with_regions(draft, runs, features, 3 if len(features) == 1 else 2, seed)
        change += kind
    else:
        strength *= float(rng.choice([0.2, 4]))
    start = replace(parent, draft=draft, lags=lags, regularisation=strength, origin=change)
    place = task.horizons.index(parent.horizon)
    stages = [(parent.horizon, IT)] + [(h, IT // 2) for h in task.horizons[place + 1 : place + 2]]
    if place >= 3 and rng.random() < 0.4:
        stages = [(h, IT // 2) for h in task.horizons[place - 2 :]]
        start = replace(start, origin=change + " back")
    start = replace(start, origin=start.origin + f" <{parent.score:.3f}")
    return train(runs, start, stages, report)

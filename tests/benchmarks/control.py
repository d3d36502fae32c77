"""Identified dynamics and scheduled control, against the true simulated plants.

python -m tests.benchmarks.control [dynamics|loops]
"""

import sys
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.optimize import differential_evolution, minimize

from engine.control.controller import Gains
from engine.control.loops import Loops
from engine.control.options import Tuning
from engine.control.trial import TrialOptions, close_loop, try_on
from engine.control.tuning import tune
from engine.data.log import Log
from engine.dynamics.curve import static_curve
from engine.dynamics.pair import Pair
from engine.errors import Problem
from engine.plants.excitation import random_steps
from engine.plants.experiments import first_order_log, heat_exchanger_log
from engine.plants.simulators import FirstOrder, respond
from engine.recipe import Recipe
from engine.training import train
from tests.engine.dynamics import truth
from tests.engine.dynamics.models import signals_of

SEEDS = (0, 1, 2)
CONTROLLERS = (
    ("PI", Tuning(), (6,)),
    ("PID", Tuning(form="pid"), (3, 6, 12)),
    ("PID, inverse feed-forward", Tuning(form="pid", feed_forward="inverse"), (6,)),
)


def long_first_order_log(seed):
    """The paper's plant and noise, for as many samples as the heat exchanger's log."""
    rng = np.random.default_rng(seed)
    u = random_steps(rng, 4000, -4, 4, (5, 30))
    y = respond(FirstOrder(), u) + rng.normal(0, 0.05**0.5, len(u))
    return Log("", first_order_log().channels, np.column_stack([u, y]), np.arange(4000.0), 1.0)


@cache
def identified(make_log, seed):
    signals = signals_of(make_log(seed))
    return train(signals, Recipe()).model, signals


def dynamics():
    print("| Plant | Seed | Input range | Gain: median, worst | Lag: median, worst | Within 5% |")
    for make_log, exact in (
        (heat_exchanger_log, truth.exchanger_transfer),
        (first_order_log, truth.first_order_transfer),
        (long_first_order_log, truth.first_order_transfer),
    ):
        for seed in SEEDS:
            model, signals = identified(make_log, seed)
            points = [p for p in static_curve(model, Pair.of(model), signals).found if p.supported]
            figures = [
                [(t.gain, t.dominant_time_constant) for t in (p.transfer, exact(p.values[0]))]
                for p in points
            ]
            errors = abs(np.divide(*np.swapaxes(figures, 0, 1)) - 1)
            cells = [f"{np.median(each):.1%}, {each.max():.1%}" for each in errors.T]
            covered = f"{points[0].values[0]:.2f} to {points[-1].values[0]:.2f}"
            within = f"{(errors.max(axis=1) <= 0.05).mean():.0%}"
            print("|", " | ".join([make_log.__name__, str(seed), covered, *cells, within]), "|")


def true_peak(controller):
    """The scheduled controller's worst Ms or Mt on the true plant, and that plant's loops."""
    table, ratio = controller.schedule.table, controller.tuning.derivative_filter
    levels = np.linspace(table[0, 0], table[-1, 0], 41)
    plants = [truth.exchanger_transfer(truth.exchanger_flow(level)) for level in levels]
    peaks = [
        Loops([plant], ratio).peak(Gains(*(np.interp(level, table[:, 0], c) for c in table.T[2:])))
        for level, plant in zip(levels, plants, strict=True)
    ]
    return max(peaks), Loops(plants[::4], ratio)


def best_fixed_error(controller, scenario):
    """Search every setting of a fixed PI or PID on the true plant, for this very scenario."""
    peak, loops = true_peak(controller)
    plain = replace(controller, tuning=Tuning(), inverse=None, reference_delay=0)

    def error(at):
        shape = Gains(-1.0, np.exp(at[0]), at[1] * (controller.tuning.form == "pid"))
        kp = -at[3] * loops.largest_gain(shape, peak, np.inf, np.inf)
        point = replace(controller.fixed.points[0], gains=Gains(kp, shape.ti, shape.td, at[2]))
        fixed = replace(plain, schedule=replace(controller.fixed, points=(point,)))
        start = truth.exchanger_at_rest(scenario.setpoints[0])
        return close_loop(fixed, *start, scenario).scores.error

    bounds = [(0, 5), (0, 8), (0, 1), (0.3, 1)]
    rough = differential_evolution(error, bounds, popsize=6, maxiter=12, polish=False, rng=0).x
    own = controller.fixed.points[0].gains
    return min(
        minimize(error, start, method="Nelder-Mead", bounds=bounds, options={"maxfev": 200}).fun
        for start in (rough, [np.log(own.ti), own.td, own.weight, 1])
    )


def loops():
    print(
        "| Controller | Set points | Seed | True peak | IAE | Best fixed | Cut | LocalID's fixed |"
    )
    for seed in SEEDS:
        model, signals = identified(heat_exchanger_log, seed)
        for title, tuning, all_levels in CONTROLLERS:
            inverse = None
            if tuning.feed_forward == "inverse":
                inverse = train(signals, Recipe(inverse=True)).model
            try:
                controller = tune(model, Pair.of(model), tuning, signals, inverse)
            except Problem as problem:
                print(f"| {title} | | {seed} | {problem}")
                continue
            for levels in all_levels:
                trial = try_on(controller, truth.exchanger_at_rest, TrialOptions(levels=levels))
                ours, best = (
                    trial.scheduled.scores.error,
                    best_fixed_error(controller, trial.scenario),
                )
                print(
                    f"| {title} | {levels} | {seed} | {true_peak(controller)[0]:.2f} | {ours:.0f} "
                    f"| {best:.0f} | {1 - ours / best:.0%} | {trial.fixed.scores.error:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["dynamics", "loops"]:
        {"dynamics": dynamics, "loops": loops}[name]()

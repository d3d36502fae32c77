"""Bands, planned tests and updates, judged on the true plants of `curved_logs`.

python -m tests.benchmarks.upkeep bands FIRST_SEED COUNT
python -m tests.benchmarks.upkeep update FIRST_SEED COUNT
python -m tests.benchmarks.upkeep plant-test FIRST_SEED COUNT

Errors are those of a free run over another test of the whole range, without noise.
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import signal

from engine.analysis.validation.replay import FREE_RUN
from engine.base.errors import Problem
from engine.data.assembly import dataset_from_logs, with_logs
from engine.plants.excitation import random_steps
from engine.training.recipe import Recipe
from projects.operations import train_model
from projects.simulation import half_widths, planned_test, simulate_log
from projects.updating import update_model
from tests.benchmarks.curved_logs import curved_log


def identified(test, recipe=None):
    return train_model(dataset_from_logs(test.kind, [test.log]), recipe or Recipe())


def response_time(plant):
    """The lags plus the dead time, in their mean over the range."""
    local = [plant.linearized(valve) for valve in np.linspace(plant.low, plant.high, 5)]
    return np.mean(
        [own.polynomials[1][-2] / own.polynomials[1][-1] + own.dead_time for own in local]
    )


def logged(test, rng, inputs, readings):
    """As the test's own instrument would log them: with its noise, and half the time a drift."""
    width = inputs.shape[1] + 1
    noise = np.median(abs(np.diff(test.log.values[:, width - 1], 2))) / 0.6745 / 6**0.5
    swing = abs(test.plant.level(test.plant.high) - test.plant.level(test.plant.low))
    wander = signal.lfilter([1], [1, -0.995], rng.standard_normal(len(inputs)))
    wander *= (rng.random() < 0.5) * 0.004 * swing / wander.std()
    values = np.column_stack([inputs, readings + rng.normal(0, noise, len(inputs)) + wander])
    time = np.arange(len(values)) * 1.0
    return replace(
        test.log, name="new", channels=test.log.channels[:width], values=values, time=time
    )


def readings_of(plant, inputs):
    throughputs = inputs[:, 1] if plant.has_throughput else np.ones(len(inputs))
    return plant.run(lambda t, _: inputs[max(t, 0), 0] / 100, throughputs)[1]


def played(test, rng, valves, plant=None):
    """The log of a test, with any throughput at its usual value."""
    inputs = np.column_stack([valves, *[np.ones(len(valves))] * test.plant.has_throughput])
    return logged(test, rng, inputs, readings_of(plant or test.plant, inputs))


def band_figures(saved, log, initial=None):
    """For each output: the share that the band holds, and its median width in RMSEs."""
    run = simulate_log(saved, log, FREE_RUN, initial)
    errors = (run.values[:, saved.model.targets] - run.estimates)[run.scored]
    widths = half_widths(saved, run)[run.scored]
    held = np.sum(abs(errors) <= widths, axis=0) / np.isfinite(errors).sum(axis=0)
    return np.column_stack(
        [held, 2 * np.median(widths, axis=0) / np.nanmean(errors**2, axis=0) ** 0.5]
    )


def summarise_bands(title, figures):
    held, widths = np.transpose(figures)
    print(
        f"{title}: {np.mean(held):.1%} held in the mean, {np.median(held):.1%} in the median; "
        f"of {len(held)}, {sum(held < 0.85)} below 85% and {sum(held > 0.99)} above 99%. "
        f"Width: median {np.median(widths):.1f} RMSE, and above 8 in {sum(widths > 8)}."
    )


def run_bands(seeds):
    found = {}
    for seed in seeds:
        test = curved_log(seed)
        log = logged(test, np.random.default_rng(seed), test.check[:, :-1], test.check[:, -1])
        ((held, width),) = band_figures(identified(test), log)
        found.setdefault(test.test, []).append((held, width))
        print(f"{seed:5} {test.kind:15} {test.test:13} {held:6.1%} {width:4.1f}", flush=True)
    for title, figures in found.items():
        summarise_bands(title, figures)
    summarise_bands("All", np.vstack([*found.values()]))


def worn(plant, quantity, factor):
    """A gain changes about the lowest level's output, a valve's about zero, and all lags alike."""
    if quantity == "lag":
        return replace(plant, rates=lambda x, u, d: np.divide(plant.rates(x, u, d), factor))
    if quantity == "valve":
        return replace(plant, rates=lambda x, u, d: plant.rates(x, factor * u, d))
    lowest = plant.level(plant.low)
    return replace(plant, reading=lambda x: lowest + factor * (plant.reading(x) - lowest))


def three_steps(test, rng, plant):
    """Within the middle 30% of the range."""
    hold = round(4 * response_time(test.plant))
    levels = np.interp([0.5, 0.65, 0.35, 0.5], [0, 1], [100 * plant.low, 100 * plant.high])
    return dataset_from_logs(
        "new", [played(test, rng, np.repeat(levels, hold)[hold // 2 :], plant)]
    )


def run_update(seeds):
    removed = {"gain": [], "valve": [], "lag": []}
    alarms = []
    for seed in seeds:
        test = curved_log(seed)
        rng = np.random.default_rng(seed)
        saved = identified(test)
        same = update_model(saved, three_steps(test, rng, test.plant)).trained.summary
        alarms.append("has changed" in same)
        print(f"{seed:5} {test.kind:15} {test.test:13} {test.error(saved.model):5.1%}  {same}")
        for quantity, shares in removed.items():
            factor = rng.choice([0.8, 1.2])
            plant = worn(test.plant, quantity, factor)
            inputs = test.check[:, :-1]
            now = replace(test, check=np.column_stack([inputs, readings_of(plant, inputs)]))
            updated = update_model(saved, three_steps(test, rng, plant))
            before, after = now.error(saved.model), now.error(updated.model)
            shares.append(1 - after / before)
            words = updated.trained.summary
            print(
                f"      {quantity:5} x{factor} {before:5.1%} to {after:5.1%}  {words}", flush=True
            )
    for quantity, shares in removed.items():
        print(
            f"{quantity}: a median of {np.median(shares):.0%} of the error is removed, and "
            f"two thirds in {sum(np.array(shares) >= 2 / 3)} of {len(shares)}; "
            f"the least is {min(shares):.0%}."
        )
    print(f"Unchanged plants called changed: {sum(alarms)} of {len(alarms)}.")


def run_plant_test(seeds):
    """The model is fitted again on the four steps and the new test together."""
    errors = []
    for seed in seeds:
        test = curved_log(seed, test="four steps")
        saved = identified(test)
        limits = 100 * test.plant.low, 100 * test.plant.high
        time = response_time(test.plant)
        try:
            planned = planned_test(saved, [limits], 40 * time).values[:, 0]
        except Problem as problem:
            print(f"{seed:5} {test.kind:15} refused: {problem}", flush=True)
            continue
        holds = round(time / 2), round(3 * time)
        random = random_steps(np.random.default_rng(seed), len(planned), *limits, holds)
        errors.append([test.error(saved.model)])
        for valves in (planned, random):
            dataset = with_logs(saved.dataset, [played(test, np.random.default_rng(seed), valves)])
            errors[-1].append(test.error(train_model(dataset, Recipe("local-process")).model))
        print(f"{seed:5} {test.kind:15}", *(f"{own:6.2%}" for own in errors[-1]), flush=True)
    _, planned, random = np.transpose(errors)
    print(
        "Median error: {:.2%} after four steps, {:.2%} after the planned test, {:.2%} after a "
        "random one.".format(*np.median(errors, axis=0)),
        f"The planned one is better in {sum(planned < random)} of {len(errors)}.",
    )


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:])
    runs = {"bands": run_bands, "update": run_update, "plant-test": run_plant_test}
    runs[sys.argv[1]](range(first, first + count))

"""Identify on simulated plants: does any pick diverge, and is it as good as linear on linear ones?

python -m tests.benchmarks.plant_family [--seed N]
"""

import argparse
import time
from dataclasses import dataclass

import numpy as np
from scipy import signal

from engine.data.signals import Channel, Record, Signals
from engine.plants.excitation import random_steps
from engine.plants.simulators import FirstOrder, HeatExchanger, Throttle, respond
from engine.training.identify import identify
from engine.training.recipe import Recipe

INITIAL = 20
TEST_SAMPLES = 1500


def steps(shortest, longest):
    return lambda rng, n: random_steps(rng, n, -1, 1, (shortest, longest))


def noise(bandwidth):
    def excite(rng, n):
        u = signal.lfilter(*signal.butter(4, bandwidth), rng.normal(size=n + 200))[200:]
        return 0.4 * u / np.sqrt(bandwidth)

    return excite


def pair(first, second):
    return lambda rng, n: np.column_stack([first(rng, n), second(rng, n)])


def lag(*poles, delay=1, zeros=()):
    """Unit gain. A complex pole brings its conjugate."""
    a = np.poly([*poles, *(np.conj(p) for p in poles if np.iscomplex(p))]).real
    b = np.r_[np.zeros(delay), np.atleast_1d(np.poly(zeros))]
    return lambda u: signal.lfilter(b * a.sum() / b.sum(), a, u)


def chain(*blocks):
    def run(u):
        for block in blocks:
            u = block(u)
        return u

    return run


def ode(slope, start, substeps=4, measure=lambda x: x[0], bounds=(-np.inf, np.inf)):
    """Midpoint integration over unit samples of dx/dt = slope(*x, u)."""

    def run(inputs):
        x, y = np.array(start, float), []
        for u in inputs:
            y.append(measure(x))
            for _ in range(substeps):
                middle = np.clip(x + np.array(slope(*x, u)) / (2 * substeps), *bounds)
                x = np.clip(x + np.array(slope(*middle, u)) / substeps, *bounds)
        return np.array(y)

    return run


def reactor(c, heat, u):
    rate = 7.2e10 * np.exp(-1e4 / heat) * c
    flow = 100 + 7 * u
    cooling = 0.01 * flow * (1 - np.exp(-700 / flow)) * (350 - heat)
    return 0.1 * (1 - c - rate), 0.1 * (350 - heat + 200 * rate + cooling)


def hysteresis(x, v, z, u):
    return v, 0.15 * (u - 0.4 * x - z) - 0.05 * v, 0.8 * v - 2 * abs(v) * z + 0.8 * v * abs(z)


def tanks(lower, upper, u):
    return 0.05 * (upper**0.5 - lower**0.5), 0.06 * (0.65 + 0.5 * u - upper**0.5)


def overflowing_tanks(lower, upper, u):
    """Part of what the upper tank spills lands in the lower one."""
    filling = 0.03 * (0.6 + 0.55 * u - upper**0.5)
    spill = max(filling, 0) * (upper >= 1)
    return 0.05 * (upper**0.5 - lower**0.5) + spill, filling


def heater(sensor, body, u):
    return (body - sensor) / 15, (1 + u - body - 0.15 * body**2) / 100


def in_loop(plant_gain):
    """The drive of a P loop around an integrator, whose set point is the excitation."""

    def excite(rng, n):
        y, speed, drive = 0.0, 0.0, []
        for goal, dither in zip(steps(30, 90)(rng, n), steps(2, 6)(rng, n), strict=True):
            drive.append(goal - y + 0.2 * dither)
            speed = 0.7 * speed + 0.3 * plant_gain(drive[-1])
            y += 0.1 * speed
        return np.array(drive)

    return excite


def dead_zone(u):
    return u - np.clip(u, -0.2, 0.2)


def integrate(u):
    return 0.1 * np.cumsum(u)


RINGING = 0.9 * np.exp(0.4j)
MODES = 0.97 * np.exp(0.3j), 0.96 * np.exp(0.9j), 0.9 * np.exp(1.5j)

# name: plant, excitation, samples, noise over the output's spread, and the noise's pole
LINEAR = {
    "first order": (lag(0.9), steps(5, 40), 1000, 0.05, 0),
    "first order, short": (lag(0.8), steps(3, 15), 150, 0.05, 0),
    "resonant": (lag(RINGING), noise(0.4), 1000, 0.1, 0),
    "three modes": (lag(*MODES, zeros=(0.5, -0.6)), noise(0.6), 1000, 0.02, 0),
    "very noisy": (lag(0.85, 0.6), steps(5, 30), 1500, 0.4, 0),
    "drifting noise": (lag(0.8, 0.5, delay=3), steps(3, 20), 1000, 0.15, 0.95),
    "dead time 25": (lag(0.9, delay=25), steps(5, 40), 1500, 0.05, 0),
    "inverse response": (lag(0.9, 0.8, zeros=(1.15,)), steps(10, 60), 1000, 0.05, 0.5),
    "oversampled": (lag(0.995, 0.98), steps(100, 600), 6000, 0.02, 0),
    "integrator in a loop": (chain(lag(0.7), integrate), in_loop(lambda u: u), 1500, 0.01, 0),
    "two inputs": (
        lambda u: lag(0.9)(u[:, 0]) - lag(RINGING, delay=6)(u[:, 1]),
        *(pair(steps(5, 40), noise(0.3)), 1200, 0.05, 0),
    ),
}
NONLINEAR = {
    "Hammerstein cubic": (
        chain(lambda u: u + u**2 + u**3, lag(RINGING)),
        noise(0.5),
        1500,
        0.03,
        0,
    ),
    "Hammerstein dead zone": (chain(dead_zone, lag(0.85, 0.5)), steps(3, 25), 1000, 0.03, 0),
    "Hammerstein, short": (chain(np.exp, lag(0.8)), steps(3, 12), 250, 0.05, 0),
    "saturated input": (
        chain(lambda u: np.clip(u, -0.5, 0.6), lag(0.9, delay=12)),
        steps(5, 30),
        1200,
        0.05,
        0,
    ),
    "saturated output": (
        chain(lag(0.9, 0.6), lambda x: np.clip(x, -0.5, 0.4)),
        steps(8, 40),
        1200,
        0.02,
        0,
    ),
    "Wiener titration": (
        chain(lag(0.85), lambda x: np.arcsinh(8 * x)),
        steps(5, 30),
        1500,
        0.03,
        0,
    ),
    "Wiener square": (chain(lag(RINGING), lambda x: x + 0.5 * x**2), noise(0.3), 1500, 0.05, 0),
    "Wiener-Hammerstein": (
        chain(
            lag(0.7, 0.8 * np.exp(0.4j)),
            lambda x: np.minimum(x, 0.1 + 0.3 * x),
            lag(0.6, RINGING, zeros=(-0.8,)),
        ),
        *(noise(0.3), 6000, 0.005, 0),
    ),
    "Duffing": (
        ode(lambda x, v, u: (v, 0.3 * (u - x - x**3) - 0.1 * v), (0, 0)),
        noise(0.3),
        2000,
        0.01,
        0,
    ),
    "pendulum": (
        ode(lambda x, v, u: (v, 0.1 * (0.7 * u - np.sin(x)) - 0.15 * v), (0, 0)),
        steps(5, 30),
        800,
        0.03,
        0,
    ),
    "hysteresis": (ode(hysteresis, (0, 0, 0)), noise(0.25), 4000, 0.005, 0),
    "dry friction": (
        ode(lambda v, u: (0.1 * (u - v - 0.3 * np.tanh(30 * v)),), (0,)),
        steps(5, 40),
        1200,
        0.03,
        0,
    ),
    "friction in a loop": (
        chain(dead_zone, lag(0.7), integrate),
        in_loop(dead_zone),
        2000,
        0.005,
        0,
    ),
    "throttle valve": (lambda u: respond(Throttle(), 15 + 30 * u), steps(5, 30), 2000, 0.01, 0),
    "reactor": (ode(reactor, (0.088, 441), 8), steps(5, 25), 2500, 0.005, 0),
    "two tanks": (ode(tanks, (0.4, 0.4), 1, bounds=(0, 1)), steps(15, 80), 1000, 0.02, 0.5),
    "heater": (ode(heater, (0.9, 0.9), 1), steps(40, 200), 1200, 0.04, 0.9),
    "heat exchanger": (
        lambda u: respond(HeatExchanger(), 0.55 + 0.45 * u),
        steps(10, 90),
        2000,
        0.03,
        0,
    ),
    "nearly linear": (lambda u: respond(FirstOrder(), 4 * u), steps(5, 30), 620, 0.05, 0),
    "bilinear, noisy": (
        ode(lambda x, u: (0.2 * (u - x - 0.7 * u * x),), (0,), 1),
        steps(3, 20),
        800,
        0.2,
        0.7,
    ),
    "product of two inputs": (
        lambda u: lag(0.85)(u[:, 0] * (1 + 0.6 * lag(0.7)(u[:, 1]))),
        *(pair(steps(5, 30), steps(10, 50)), 1500, 0.03, 0),
    ),
    "overflowing tanks": (
        ode(overflowing_tanks, (0.4, 0.4), 1, bounds=(0, 1)),
        *(lambda rng, n: 1.5 * noise(0.02)(rng, n), 1000, 0.015, 0.7),
    ),
}
PLANTS = LINEAR | NONLINEAR


@dataclass
class Experiment:
    signals: Signals
    test: np.ndarray

    def error(self, model):
        """Free-run RMSE of each output on the test record."""
        simulated = model.simulate(self.test, INITIAL)
        return np.sqrt(np.mean((simulated - self.test[:, model.targets])[INITIAL:] ** 2, axis=0))


def hold_out(channels, records):
    """The last quarter of each record is for validation, as on the command line."""
    parts = [np.split(values, [len(values) * 3 // 4]) for values in records]
    training, validation = (
        tuple(Record(values, np.ones(len(values), bool)) for values in side)
        for side in zip(*parts, strict=True)
    )
    return Signals(channels, 1.0, training, validation)


def experiment(name, seed):
    plant, excite, samples, level, pole = PLANTS[name]
    rng = np.random.default_rng([seed, list(PLANTS).index(name)])
    inputs = [excite(rng, n + 100) for n in (samples, max(TEST_SAMPLES, samples // 2))]
    outputs, records = [plant(u) for u in inputs], []
    for u, y in zip(inputs, outputs, strict=True):
        disturbance = signal.lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.normal(size=len(y)))
        records.append(np.column_stack([u, y + level * outputs[0].std() * disturbance])[100:])
    channels = [Channel(f"u{index + 1}", "", "input") for index in range(records[0].shape[1] - 1)]
    return Experiment(hold_out((*channels, Channel("y", "", "output")), records[:1]), records[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed, ratios, diverged = parser.parse_args().seed, {}, []
    print("| Plant | Error / spread | Error / linear | Seconds | Verdict |\n|---|---|---|---|---|")
    for name in PLANTS:
        data, start = experiment(name, seed), time.perf_counter()
        trained = identify(data.signals, Recipe(seed=seed))
        seconds = time.perf_counter() - start
        (error,), (linear,) = data.error(trained.model), data.error(trained.baseline)
        ratios[name], relative = error / linear, error / data.test[:, -1].std()
        diverged += [name] * (not relative < 1)
        print(
            f"| {name} | {relative:.3f} | {ratios[name]:.2f} | {seconds:.1f} | {trained.summary} |",
            flush=True,
        )
    print(f"\nDiverged, or worse than the output's mean: {', '.join(diverged) or 'none'}")
    print(f"Linear plants, worst error / linear: {max(ratios[name] for name in LINEAR):.2f}")
    others = [ratios[name] for name in NONLINEAR]
    print(
        f"Other plants: geometric mean {np.exp(np.log(others).mean()):.2f}, worst {max(others):.2f}"
    )


if __name__ == "__main__":
    main()

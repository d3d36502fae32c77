"""An actuator's defects are found with their sizes, and a plant is not taken for one."""

import numpy as np
import pytest
from scipy import signal

from engine.data.advice.findings import review
from engine.data.assembly import dataset_from_logs
from engine.data.instruments import actuator_of
from tests.benchmarks.curved_logs import curved_log
from tests.benchmarks.instrument_logs import HEALTHY, instrument_log
from tests.benchmarks.instruments import dataset_of, pipeline_of
from tests.engine.data.test_instruments import heater
from tests.samples import dataset_of as plain_dataset


@pytest.mark.parametrize("kind", ["backlash", "stick-slip", "sliding", "one-sided stiction"])
def test_most_sticky_loops_get_their_band(kind):
    tests = [instrument_log(seed, kind, automatic=True) for seed in range(3)]
    found = [actuator_of(pipeline_of(dataset_of(test)).instruments, 0) for test in tests]
    ratios = [own.band / test.size for own, test in zip(found, tests, strict=True) if own]
    assert sum(0.6 < ratio < 1.5 for ratio in ratios) >= 2


@pytest.mark.parametrize("kind", HEALTHY)
def test_a_healthy_valve_is_not_blamed(kind):
    for seed in range(3):
        assert not pipeline_of(dataset_of(instrument_log(seed, kind))).instruments


def test_a_rate_limit_and_a_clamp_get_their_sizes():
    commands = np.repeat([40.0, 60, 45, 70, 35, 52, 64, 30, 42], 150)
    stem = commands.copy()
    for t in range(1, len(stem)):
        stem[t] = stem[t - 1] + np.clip(commands[t] - stem[t - 1], -0.3, 0.3)
    limited = pipeline_of(plain_dataset(commands, heater(stem), np.arange(len(stem)) * 2.0))
    assert actuator_of(limited.instruments, 0).rate == pytest.approx(0.15, rel=0.05)
    assert not actuator_of(limited.instruments, 0).band
    clamped = actuator_of(
        pipeline_of(plain_dataset(commands, heater(commands.clip(max=55)))).instruments, 0
    )
    assert (clamped.low, clamped.high) == pytest.approx((-np.inf, 55), abs=0.3)


@pytest.mark.parametrize(
    ("seed", "kind", "test"),
    [
        (31024, "ph", "staircase"),
        (31096, "ph", "automatic"),
        (31035, "dead zone", "random levels"),
        (33050, "split range", "random levels"),
    ],
)
def test_a_curve_that_flattens_is_no_clamp_and_no_stiction(seed, kind, test):
    log = curved_log(seed, kind, test).log
    assert not pipeline_of(dataset_from_logs(kind, [log])).instruments


@pytest.mark.parametrize("seed", range(2))
def test_no_defect_stands_in_for_the_lags_of_a_plant_of_high_order(seed):
    rng = np.random.default_rng(seed)
    commands = signal.lfilter(*signal.butter(6, 0.4), rng.normal(size=2000))
    inner = signal.lfilter(*signal.cheby1(3, 0.5, 0.17), commands)
    outputs = signal.lfilter(*signal.cheby2(3, 40, 0.2), np.minimum(inner, 0.3 * inner + 0.15))
    assert not pipeline_of(plain_dataset(commands, outputs + rng.normal(0, 1e-3, 2000))).instruments


@pytest.mark.parametrize(
    ("levels", "open_gain"), [([40, 45, 40, 45, 40, 45], True), ([40, 45, 50, 45, 40, 47], False)]
)
def test_bumps_between_two_levels_leave_the_gain_open(levels, open_gain):
    commands = np.repeat(np.array(levels, float), 200)
    stem = commands.copy()
    for t in range(1, len(stem)):
        stem[t] = np.clip(stem[t - 1], commands[t] - 1.5, commands[t] + 1.5)
    dataset = plain_dataset(commands, heater(stem))
    pipeline = pipeline_of(dataset)
    assert actuator_of(pipeline.instruments, 0).band == pytest.approx(3, rel=0.1)
    kinds = {finding.kind for finding in review(pipeline.signals(dataset), ())}
    assert ("blurred" in kinds) == open_gain


def test_a_loop_that_is_quicker_than_its_log_is_not_blamed():
    """After each step of the set point, the log catches a command that lasted only seconds."""
    rng = np.random.default_rng(0)
    setpoints = np.repeat(rng.uniform(-6, 6, 12), 60 * 60)
    commands, flows = np.zeros((2, len(setpoints)))
    flow = integral = 0.0
    for t, (setpoint, noise) in enumerate(
        zip(setpoints, rng.normal(0, 0.2, len(flows)), strict=True)
    ):
        flows[t] = flow + noise
        integral += (setpoint - flows[t]) / 10
        commands[t] = 0.25 * (setpoint - flows[t] + integral)
        flow += (2 * commands[t - 3] - flow) / 8
    rows = np.column_stack([flows, setpoints])[::60]
    dataset = plain_dataset(commands[::60], rows, names=["u", "y", "r"])
    assert not pipeline_of(dataset.with_roles(["u"], ["y"], [], ["r"])).instruments

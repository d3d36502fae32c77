from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from engine.data.advice.excerpt import excerpt
from engine.data.advice.feedback import busy_loops, fed_back
from engine.training.process.feedback import find_feedback
from engine.training.process.fitting import fit_process
from engine.training.process.options import ProcessOptions
from tests.engine.data.advice.plants import close_loop, lag_response, signals_of

SETPOINT, SURPRISES = np.random.default_rng(0).normal(size=(2, 4000))
PLANT = np.array([0, 0, 0.1]), np.array([1, -0.9])


def logged(u, y, setpoint):
    signals = signals_of([u, y])
    return replace(signals, training=(replace(signals.training[0], setpoints=setpoint[:, None]),))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_logged_set_point_shows_the_loop_however_small_the_noise(sign):
    u, y = close_loop(*PLANT, SETPOINT, 0.01 * SURPRISES)
    signals = logged(sign * u, y, SETPOINT)
    assert fed_back(excerpt(signals)) == (True,)
    assert [(loop.direction, loop.excited) for loop in find_feedback(signals)] == [(sign, True)]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_slow_load_shows_the_loop_without_its_set_point(sign):
    u, y = close_loop(*PLANT, SETPOINT, lfilter([0.1], [1, -0.99], SURPRISES))
    assert busy_loops(excerpt(signals_of([sign * u, y])), 0).tolist() == [sign]


def test_a_large_quick_load_shows_the_loop_within_one_sample():
    u, y = close_loop(*PLANT, SETPOINT, lfilter([2], [1, -0.9], SURPRISES))
    assert [loop.direction for loop in find_feedback(signals_of([u, y]))] == [1]


@pytest.mark.parametrize("first_lag", [0, 2])
def test_a_set_point_in_manual_is_no_loop(first_lag):
    y = lag_response(SETPOINT, first_lag) + lfilter([0.02], [1, -0.99], SURPRISES)
    for setpoint in (y, np.roll(y, 1), 2 * SETPOINT, np.roll(SURPRISES, 99), 0 * y):
        assert not busy_loops(excerpt(logged(SETPOINT, y, setpoint)), 0).any()


def test_a_cell_whose_current_fades_with_its_voltage_keeps_its_feedthrough():
    sag = lfilter([0.05], [1, -0.995], SURPRISES)
    u = SETPOINT - 0.4 * np.roll(sag, 1)
    y = u + 3 * lag_response(u, 1) + sag
    assert not busy_loops(excerpt(signals_of([u, y])), 0).any()


def test_a_drifting_plant_that_acts_at_once_is_no_loop():
    y = lag_response(SETPOINT, 0) + lfilter([0.02], [1, -0.99], SURPRISES)
    evidence = fit_process(signals_of([SETPOINT[:1500], y[:1500]]), ProcessOptions())
    assert not evidence.loops
    assert evidence.model.equations[0].paths[0].direction == 1

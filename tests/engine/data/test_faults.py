import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from engine.data.faults.finding import Fault, find_faults
from engine.data.faults.options import KEEP_ALL
from engine.data.preparation.screening import left_out_notes
from engine.training.recipe import Recipe
from projects.operations import train_model
from projects.simulation import simulate_log
from tests.samples import dataset_of, log_of, score_of, signals_of

ROWS = np.arange(1000)
STEPS = np.repeat([50.0, 60, 45, 55, 40, 52, 58, 47, 50, 56], 100)
ARX = Recipe("arx", {}, (1,), (1,))


def noise(size=0.05, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(ROWS))


def lag(u, pole=0.95, delay=1):
    return 800 + lfilter([0] * delay + [1 - pole], [1, -pole], u - u[0])


def with_values(signal, rows, values):
    changed = signal.copy()
    changed[rows] = values
    return changed


def faults(u, y, role="input"):
    return find_faults(np.column_stack([u, y]), [role, "output"])


Y = lag(STEPS) + noise()
PULSE = with_values(np.zeros(1000), slice(300, 302), 100)
FLOW = 50 + lfilter([1], [1, -0.99], noise(0.3, 1))


@pytest.mark.parametrize(
    ("rows", "values", "expected"),
    [
        (420, 812, (420, 421, "spikes")),
        (slice(420, 423), [790, 770, 780], (420, 423, "spikes")),
        (0, 805, (0, 1, "spikes")),
        (slice(420, 432), np.arange(700, 712), (420, 432, "spikes")),
        (slice(420, 560), 700, (420, 560, "fill_values")),
        (slice(420, 560), 0, (420, 560, "fill_values")),
        (400, -9999, (400, 401, "fill_values")),
        (slice(100, 700), 9.9e37, (100, 700, "fill_values")),
        (999, 80, (999, 1000, "cut_line")),
        (slice(250, 450), Y[250], (251, 450, "frozen")),
        (slice(850, 1000), Y[850], (851, 1000, "frozen")),
    ],
)
def test_a_fault_of_an_output_is_found(rows, values, expected):
    assert faults(STEPS, with_values(Y, rows, values)) == [Fault(1, *expected)]


@pytest.mark.parametrize(
    ("rows", "values", "expected"),
    [
        (slice(0, 3), [900, 700, 500], (0, 3, "spikes")),
        (450, 400, (450, 451, "spikes")),
        (slice(450, 500), -9999, (450, 500, "fill_values")),
        (999, 5, (999, 1000, "cut_line")),
    ],
)
def test_a_fault_of_an_input_is_found(rows, values, expected):
    assert faults(with_values(STEPS, rows, values), Y) == [Fault(0, *expected)]


def test_spikes_close_together_do_not_hide_each_other():
    found = faults(STEPS, with_values(Y, [460, 463], [815, 795]))
    assert [(fault.start, fault.stop) for fault in found] == [(460, 461), (463, 464)]


def test_a_frozen_sensor_without_noise_shows_by_its_jump():
    y = lag(STEPS)
    assert faults(STEPS, with_values(y, slice(290, 350), y[290])) == [Fault(1, 291, 350, "frozen")]


def test_a_frozen_ramp_shows_by_its_jump():
    u = 1.0 * (ROWS > 50)
    y = np.cumsum(u)
    assert faults(u, with_values(y, slice(290, 350), y[290])) == [Fault(1, 291, 350, "frozen")]


def test_a_sensor_that_freezes_at_its_highest_value_is_no_end_stop():
    top = int(Y.argmax())
    y = with_values(Y, slice(top, 260), Y[top])
    assert faults(STEPS, y) == [Fault(1, top + 1, 260, "frozen")]


def test_a_spike_after_the_only_ramp_is_found():
    u = np.clip(ROWS - 100.0, 0, 10)
    assert faults(u, with_values(lag(u) + noise(), 130, 830)) == [Fault(1, 130, 131, "spikes")]


@pytest.mark.parametrize("delay", [0, 15])
def test_a_spike_at_a_controllers_kick_is_found(delay):
    kicks = STEPS + lfilter([4, -4], [1, -0.8], STEPS - STEPS[0])
    row = np.flatnonzero(np.diff(STEPS))[1] + 1 + delay
    outputs = lag(kicks) + noise()
    spoilt = with_values(outputs, row, outputs[row] + np.ptp(outputs))
    assert faults(kicks, spoilt) == [Fault(1, row, row + 1, "spikes")]


def test_a_frozen_sensor_without_noise_or_a_jump_shows_by_the_moves_that_it_ignores():
    u = np.sin(ROWS * np.pi / 25)
    y = lag(u, 0.8)
    assert faults(u, with_values(y, slice(300, 399), y[300])) == [Fault(1, 301, 399, "frozen")]


@pytest.mark.parametrize(("count", "rows"), [(24, [15, 20]), (50, [33, 39, 44]), (200, [7])])
def test_spikes_are_found_in_a_short_log_and_just_after_the_only_step(count, rows):
    u = 10.0 * (ROWS > 3)
    y = with_values(lag(u, 0.8) + noise(), rows, 830)
    assert faults(u[:count], y[:count]) == [Fault(1, row, row + 1, "spikes") for row in rows]


def test_no_benchmark_record_loses_a_value(shared):
    for path in sorted((shared / "benchmarks").glob("*/case.json")):
        case = json.loads(path.read_text())
        roles = ["input"] * len(case["inputs"]) + ["output"] * len(case["outputs"])
        for name in case["train"] + case["test"]:
            table = pd.read_csv(path.with_name(name))[case["inputs"] + case["outputs"]]
            assert find_faults(table.to_numpy(float), roles) == [], path.with_name(name)


def test_a_frozen_disturbance_is_found():
    frozen = with_values(FLOW, slice(300, 400), FLOW[300])
    assert faults(frozen, lag(FLOW) + noise(), "disturbance") == [Fault(0, 301, 400, "frozen")]


@pytest.mark.parametrize(
    ("u", "y"),
    [
        pytest.param(PULSE, lag(PULSE) + noise(), id="pulse"),
        pytest.param(PULSE + noise(seed=1), lag(PULSE, delay=40) + noise(), id="measured pulse"),
        pytest.param(STEPS + 3 * PULSE, lag(STEPS + 3 * PULSE) + noise(), id="pulse among steps"),
        pytest.param(PULSE, lag(PULSE, 0, 8) + noise(), id="pulse into a fast plant"),
        pytest.param(STEPS, np.diff(STEPS, prepend=50) + noise(), id="spike at each step"),
        pytest.param(STEPS, lag(STEPS, 0) + noise(), id="fast edges"),
        pytest.param(STEPS, Y + lfilter([1], [1, 1.2, 0.8], 90.0 * (ROWS == 450)), id="ringing"),
        pytest.param(STEPS, Y + lfilter([1], [1, -0.5], 90.0 * (ROWS == 450)), id="impact"),
        pytest.param(STEPS, np.round(Y * 2) / 2, id="quantized"),
        pytest.param(STEPS, np.round(lag(STEPS, 0.8), 3), id="noise-free"),
        pytest.param(STEPS, np.round(lag(STEPS, 0.7, 60), 3), id="noise-free, with a dead time"),
        pytest.param(FLOW, lag(np.maximum(abs(FLOW - 50), 1.5), 0) - 800, id="dead zone"),
        pytest.param(1.0 * (ROWS > 99), 5.0 * (ROWS == 102) + noise(), id="spike at the only step"),
        pytest.param(STEPS, np.clip(lag(STEPS), 794, 807), id="end stops"),
        pytest.param(30.0 * (ROWS > 0) + noise(seed=1), lag(30.0 * (ROWS > 0), 0.995), id="early"),
        pytest.param(30.0 * (ROWS > 0), lag(30.0 * (ROWS > 0), 0) + noise(), id="early and fast"),
        pytest.param(30.0 * (ROWS > 0), lag(30.0 * (ROWS > 0), 0, 9) + noise(), id="early, late"),
        pytest.param(STEPS, (STEPS > 48) * (STEPS + noise()), id="a flow that is shut off"),
        pytest.param(65535.0 * (STEPS > 51), lag(1.0 * (STEPS > 51)), id="full duty"),
        pytest.param(np.r_[FLOW[:300], [FLOW[299]] * 200, FLOW[300:800]], Y, id="manual"),
    ],
)
def test_what_the_plant_really_did_stays(u, y):
    assert faults(u, y) == []


def spoilt():
    y = with_values(Y, [420, 800], -9999)
    return dataset_of(with_values(STEPS, 0, 5000), with_values(y, slice(230, 330), y[230]))


def test_neither_ranges_nor_scores_see_a_fault():
    saved = train_model(spoilt(), ARX)
    assert saved.model.scaling.high[0] == 60 and saved.model.scaling.low[1] > 780
    assert max(score.rmse for score in saved.scores) < 0.5
    assert left_out_notes(saved.dataset, saved.pipeline.screening) == [
        "plant: left out a spike in 'u0' (row 1); a frozen stretch in 'y1' (rows 232-330); "
        "2 stretches of fill values in 'y1' (rows 421, 801)."
    ]


def test_faults_can_be_put_back():
    dataset = spoilt()
    (record,) = signals_of(replace(dataset, screening=KEEP_ALL)).training
    np.testing.assert_array_equal(record.values, dataset.runs[0].values[:750])
    one = dataset.with_run(0, replace(dataset.runs[0], kept=((250, 251),)))
    (record,) = signals_of(one).training
    assert record.values.min() > 0 and np.ptp(record.values[230:330, 1]) == 0


def test_test_rows_have_no_say_in_what_is_left_out_of_training():
    y = with_values(Y, 420, 812)
    rough = with_values(y, slice(700, 1000), 800 + 100 * noise()[700:])
    one, two = (dataset_of(STEPS, own) for own in (y, rough))
    one, two = (signals_of(own.with_run(0, own.runs[0].split(600, 100))) for own in (one, two))
    np.testing.assert_array_equal(one.training[0].values, two.training[0].values)


def test_a_simulation_leaves_faults_out_and_says_when_it_extrapolates():
    saved = train_model(dataset_of(STEPS, Y), ARX)
    wider = with_values(STEPS, slice(500, 600), 80)
    log = log_of(with_values(wider, 50, -9999), lag(wider))
    run = simulate_log(saved, log, 0, None)
    np.testing.assert_allclose(run.estimates[:, 0], lag(wider), atol=0.5)
    assert run.notes[0] == "Left out a fill value in 'u0' (row 51)."
    assert run.notes[1].startswith("'u0' leaves the training range (40 to 60) at row 501")
    assert simulate_log(saved, log_of(STEPS, Y), 0, None).notes == ()


@pytest.mark.parametrize("placeholder", [np.nan, 0])
def test_a_pulse_is_simulated_where_no_output_was_logged(placeholder):
    saved = train_model(dataset_of(STEPS, lag(STEPS)), ARX)
    u = STEPS + 3 * PULSE
    run = simulate_log(saved, log_of(u, with_values(lag(u), slice(150, None), placeholder)), 0, 5)
    np.testing.assert_allclose(run.estimates[:, 0], lag(u), atol=1e-3)


def test_the_flat_end_of_a_step_test_is_scored_against_the_step():
    u = 50 + 10.0 * (ROWS >= 100)
    saved = train_model(dataset_of(u, lag(u) + noise(0.02)), ARX)
    validation = score_of(saved.scores, "validation", 0)
    assert validation.steady and validation.fit > 98
    assert not any(score.steady for score in train_model(dataset_of(STEPS, Y), ARX).scores)

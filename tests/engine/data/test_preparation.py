from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from engine.analysis.validation.replay import replay_log
from engine.analysis.validation.response import scoring_data, standard_scores
from engine.base.envelope import Envelope, intervals
from engine.data.dataset import USES, Span
from engine.data.preparation.pipeline import learn_pipeline, resampling_notes
from engine.data.sampling.steps import Decimate, Despike, Detrend, LowPass
from engine.training.recipe import Recipe
from engine.training.train import train
from projects.operations import train_model
from tests.samples import dataset_of, linear_plant, score_of, signals_of

U, Y = linear_plant(noise=0.01)
ARX = Recipe("arx", {}, (1, 2), (1, 2))
STEP_LISTS = [(), (Decimate(3),), (LowPass(0.3),), (Detrend("trend"), Despike(), Decimate(2))]


def messy(seed):
    """Jittered stamps, repeated ones, and missing cells."""
    rng = np.random.default_rng(seed)
    time, y = np.cumsum(rng.uniform(0.6, 1.4, len(U))), Y.copy()
    time[100], y[rng.integers(20, len(y), 30)] = time[99], np.nan
    return time, y


def training_values(dataset):
    return signals_of(dataset.with_run(0, dataset.runs[0].split(10**9, 0))).training


@given(st.lists(st.tuples(st.integers(-5, 105), st.integers(-5, 105), st.sampled_from(USES))))
def test_marking_is_like_painting_rows(marks):
    run, painted = dataset_of(U[:100], Y[:100]).runs[0], ["training"] * 75 + ["validation"] * 25
    for start, stop, use in marks:
        run = run.marked(start, stop, use)
        painted = [use if start <= row < stop else old for row, old in enumerate(painted)]
    assert [s.use for s in run.spans for _ in range(s.start, s.stop)] == painted
    assert all(a.use != b.use for a, b in zip(run.spans, run.spans[1:], strict=False))


def test_a_boundary_moves_both_ways():
    run = dataset_of(U, Y).runs[0].split(300, 200)
    assert run.with_boundary(1, 250).spans[:2] == (
        Span(0, 250, "training"),
        Span(250, 500, "validation"),
    )
    assert run.with_boundary(2, 550).spans[2] == Span(550, 600, "test")


def test_inputs_are_held_and_outputs_interpolated():
    time = np.array([0, 1, 2.5, 3, 4, 5, 6, 7])
    (record,) = training_values(dataset_of(time * 10, time * 2, time))
    np.testing.assert_allclose(record.values[:4], [[0, 0], [10, 2], [10, 4], [30, 6]], atol=0.3)


def test_rounded_stamps_leave_the_samples_alone():
    dataset = dataset_of(U, Y, np.round(np.arange(len(U)) * 0.0064384, 3))
    assert learn_pipeline(dataset).sample_time == pytest.approx(0.0064384, rel=1e-3)
    np.testing.assert_array_equal(training_values(dataset)[0].values, np.c_[U, Y])


RNG = np.random.default_rng(0)
BEAT, ALL_BUT_ONE = np.arange(600), np.delete(np.arange(600), 200)


@pytest.mark.parametrize(
    ("time", "rows"),
    [
        (BEAT * 0.1 + RNG.uniform(-0.002, 0.002, 600), ALL_BUT_ONE),
        (BEAT * 0.1 + RNG.uniform(-0.002, 0.002, 600), np.insert(BEAT, 200, 200)),
        (BEAT * 0.1 + 0.04 * (BEAT == 200), BEAT),
        (np.round(BEAT / 30, 2), ALL_BUT_ONE),
        (1.7e9 + BEAT * 0.001, ALL_BUT_ONE),
        (np.cumsum(RNG.normal(0.1, 0.003, 600)), BEAT),
        (BEAT * 0.1, BEAT.repeat(2)),
    ],
    ids=["dropped", "repeated", "late", "rounded", "epoch", "drifting", "all twice"],
)
def test_an_imperfect_clock_does_not_shift_inputs_against_outputs(time, rows):
    u, y = linear_plant()
    signals = signals_of(dataset_of(u[rows], y[rows], time[rows]))
    model = train(signals, Recipe("arx", {}, (1,), (1,))).model
    np.testing.assert_allclose(model.simulate(np.c_[u, y], 1)[:, 0], y, atol=1e-6)


@pytest.mark.parametrize("logged", [np.r_[0:100], np.r_[0:200:4, 400:600:4]])
def test_a_dead_input_sensor_is_not_held(logged):
    u = np.where(np.isin(BEAT, logged), U, np.nan)
    assert sum(len(own.values) for own in training_values(dataset_of(u, Y))) <= 400


@pytest.mark.parametrize("step", [LowPass(), Decimate(4), Detrend("trend")], ids=str)
def test_a_step_does_not_spoil_a_linear_plant(step):
    u = np.repeat(np.random.default_rng(1).uniform(-1, 1, 250), 8)
    y = lfilter([0, 0, 0, 0, 0.5], [1, -0.8], u) + np.random.default_rng(2).normal(0, 0.01, 2000)
    saved = train_model(replace(dataset_of(u, y), steps=(step,)), Recipe("arx"))
    assert score_of(saved.scores, "validation", 0).fit > (97 if isinstance(step, Detrend) else 85)


def test_a_coarse_clock_loses_no_samples():
    dataset = dataset_of(U, Y, (np.arange(len(U)) + 3) // 10)
    assert learn_pipeline(dataset).sample_time == pytest.approx(0.1)
    np.testing.assert_array_equal(training_values(dataset)[0].values, np.c_[U, Y])


def test_short_gaps_are_bridged_and_long_ones_split():
    y, kept = Y.copy(), np.r_[0:300, 350:600]
    y[50:53], y[120:160] = np.nan, np.nan
    dataset = dataset_of(U[kept], y[kept], kept)
    records = training_values(dataset)
    assert [len(record.values) for record in records] == [120, 140, 250]
    assert np.flatnonzero(~records[0].measured).tolist() == [50, 51, 52]
    assert resampling_notes(learn_pipeline(dataset), dataset) == [
        "plant: filled 3 empty cells; split at long gaps into 3 stretches; "
        "left out 40 rows without values."
    ]


def test_neither_gaps_nor_run_boundaries_bend_the_fit():
    u, y = linear_plant()
    y[::17] = np.nan
    dataset = dataset_of(u, y)
    dataset = replace(dataset, runs=dataset.runs + dataset_of(*linear_plant(seed=5)).runs)
    model = train(signals_of(dataset), Recipe("arx", {}, (1,), (1,))).model
    fresh = np.column_stack(linear_plant(seed=9))
    np.testing.assert_allclose(model.simulate(fresh, 1)[:, 0], fresh[:, 1], atol=1e-6)


def test_an_input_logged_on_change_is_held():
    u = np.repeat(U[:20], np.tile([2, 3, 5, 20, 120], 4))
    sparse = np.where(np.diff(u, prepend=9) != 0, u, np.nan)
    signals = signals_of(dataset_of(sparse, Y))
    whole = np.vstack([r.values for r in (*signals.training, *signals.validation)])
    np.testing.assert_array_equal(whole[:, 0], u)


def test_decimation_removes_what_would_alias_and_delays_nothing():
    t = np.arange(2001.0)
    slow = np.sin(t / 60)
    dataset = replace(dataset_of(slow, slow + np.sin(2 * np.pi * 0.19 * t)), steps=(Decimate(5),))
    assert signals_of(dataset).sample_time == 5
    np.testing.assert_allclose(
        training_values(dataset)[0].values[4:-4, 1], slow[::5][4:-4], atol=0.01
    )


def test_spikes_go_and_steps_stay():
    clean = np.repeat([0.0, 5, 1], 100) + np.random.default_rng(0).normal(0, 0.01, 300)
    spiky = clean.copy()
    spiky[[40, 150, 151]] += 9
    dataset = replace(dataset_of(U[:300], spiky), steps=(Despike(),))
    np.testing.assert_allclose(training_values(dataset)[0].values[:, 1], clean, atol=0.05)


def test_a_removed_trend_comes_back_in_the_estimates():
    dataset = replace(dataset_of(U, Y + 0.02 * np.arange(len(Y))), steps=(Detrend("trend"),))
    model = train(signals_of(dataset), ARX).model
    assert model.channels[1].unit == "Δ"
    assert (
        score_of(
            standard_scores(model, scoring_data(learn_pipeline(dataset), dataset, model.targets)),
            "validation",
            0,
        ).rmse
        < 0.2
    )


@pytest.mark.parametrize("steps", STEP_LISTS, ids=str)
def test_held_out_rows_never_reach_training(steps):
    time, y = messy(0)
    other = y.copy()
    other[450:] += 100
    one, two = (signals_of(replace(dataset_of(U, own, time), steps=steps)) for own in (y, other))
    np.testing.assert_array_equal(one.training[0].values, two.training[0].values)


@given(st.integers(0, 100), st.integers(60, 590), st.sampled_from([0, 1, 4]))
@pytest.mark.parametrize("steps", STEP_LISTS, ids=str)
def test_no_estimate_sees_its_own_or_a_later_output(steps, seed, row, horizon):
    time, y = messy(seed)
    dataset = replace(dataset_of(U, y, time), steps=steps)
    model, pipeline = train(signals_of(dataset), ARX).model, learn_pipeline(dataset)
    other = y.copy()
    other[row if horizon else 3 :] += 50
    initial = None if horizon else 3
    one, two = (
        replay_log(model, pipeline, time, np.c_[U, own], horizon, initial)[0] for own in (y, other)
    )
    assert one.estimates.shape == (len(time), 1) and one.scored[row]
    upto = slice(
        max(row + 1, np.searchsorted(time, time[row] + 0.8 * horizon - 1)) if horizon else None
    )
    np.testing.assert_allclose(one.estimates[upto], two.estimates[upto], atol=1e-9)


@given(st.integers(0, 299_999), st.sampled_from([300, 1000, 40_000]))
def test_a_spike_survives_any_zoom_even_beside_a_missing_value(spike, pixels):
    y = np.zeros(300_000)
    y[spike], y[spike - 1] = 7, np.nan
    x, shown, _ = Envelope(np.arange(300_000.0), y).view(-1, 3e5, pixels)
    assert shown.max() == 7 and len(x) <= 4 * pixels + 2
    assert abs(x[shown.argmax()] - spike) <= 300_000 / pixels + 1


def test_plots_break_at_holes_and_shade_intervals():
    x = np.r_[0:50, 500:550] * 1.0
    assert np.flatnonzero(~Envelope(x, x).view(0, 600, 800)[2]).tolist() == [49, 99]
    mask = np.isin(np.arange(100), [3, 4, 6, 30])
    assert intervals(x, mask, most=2).tolist() == [[2.5, 6.5], [29.5, 30.5]]

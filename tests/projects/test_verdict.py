"""For each check behind the verdict, a log and a model that only that check catches."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from engine.analysis.description.words import sentence
from engine.analysis.validation.scores import Score
from engine.base.errors import Problem
from engine.control.options import NEW_LOOP
from engine.data.assembly import dataset_from_logs
from engine.data.roles import with_guessed_setpoints
from engine.training.recipe import Recipe
from projects.commissioning import design_of, tune_controller
from projects.grading import grade_beside, graded
from projects.operations import train_model
from projects.simulation import planned_test
from projects.viewing import describer_of
from tests.benchmarks.curved_logs import curved_log
from tests.benchmarks.random_logs import random_log, respond
from tests.benchmarks.true_plant import TruePlant
from tests.benchmarks.unmatched_logs import unmatched_log
from tests.engine.training.process.logs import noisy, steps
from tests.projects.test_plant_tests import PLANT, log_of, trained
from tests.projects.test_upkeep import WHOLE_RANGE, plant
from tests.samples import dataset_of

STEPS = steps(400, (40, 1), (140, 0), (220, 0.5), (320, -0.3))
PROCESS = Recipe("process")
ARX = Recipe("arx", input_lags=(7, 8), output_lags=(1,))


def of_log(log, recipe=PROCESS):
    dataset = dataset_from_logs("test", [log]).with_roles(["u"], ["y"])
    return train_model(replace(dataset, channels=with_guessed_setpoints(dataset.channels)), recipe)


def regraded(saved, **changes):
    """With other parts of its training, or other scores."""
    scores = changes.pop("scores", saved.scores)
    recipe = changes.pop("recipe", saved.recipe)
    changed = replace(saved.trained, **changes)
    return graded(replace(saved, trained=changed, scores=scores, recipe=recipe, grade=None))


def usual(saved):
    return describer_of(saved).usual(0, 1)


def refusal(saved):
    with pytest.raises(Problem) as problem:
        tune_controller(saved, saved.pair, NEW_LOOP, None)
    return str(problem.value)


def free_run(use, fit):
    return Score("y", use, 0, 1.0, (1 - fit / 100) ** 2)


@pytest.fixture(scope="module")
def clear():
    return trained(PROCESS, u=STEPS, y=noisy(PLANT, STEPS))


@pytest.fixture(scope="module")
def backwards():
    return trained(ARX, u=STEPS, y=-noisy(PLANT, STEPS, 0.001)).model


@pytest.fixture(scope="module")
def in_loop():
    return of_log(random_log(5, "loaded loop", ()).log)


def test_a_clear_test_earns_both_claims(clear):
    assert clear.grade.title == "Good" and "gives the gain" in clear.grade.causes


def test_a_poor_fit_on_test_rows_casts_doubt_on_both_claims(clear):
    grade = regraded(clear, scores=(*clear.scores, free_run("test", 21))).grade
    assert grade.simulates.level == grade.figures.level == "doubtful"
    assert "only 21% on the test rows" in grade.causes


def test_a_poor_fit_on_another_log_shows_in_the_verdict(clear):
    assert grade_beside(clear, [free_run("may.csv", 90)]) == clear.grade
    beside = grade_beside(clear, [free_run("may.csv", -132)])
    assert beside.title == "Doubtful" and "−132% on 'may.csv'" in beside.causes


def test_a_load_in_a_loop_spoils_the_free_run_but_not_the_figures(in_loop):
    grade = regraded(in_loop, scores=(free_run("training", -90),)).grade
    assert (grade.level, grade.title) == ("doubtful", "Good for tuning only")


def test_a_black_box_needs_rows_that_it_has_not_seen():
    saved = trained(ARX, u=STEPS, y=noisy(PLANT, STEPS, 0.001))
    alone = regraded(saved, scores=(free_run("training", 99),))
    assert saved.grade.level == "good" and alone.grade.simulates.level == "doubtful"


def test_one_move_beside_a_larger_drift_gives_no_gain():
    inputs = steps(300, (40, 1))
    saved = trained(PROCESS, u=inputs, y=noisy(PLANT, inputs))
    assert "moves more by itself" in refusal(regraded(saved, scores=(free_run("training", -97),)))


def test_one_step_beside_a_load_gives_the_response_only_vaguely():
    saved = of_log(unmatched_log(24).log)
    assert "only to within a factor" in saved.grade.figures.text and saved.grade.wants_a_test


def test_a_response_that_is_vaguer_than_any_gain_margin_is_not_tuned_on(clear):
    (equation,) = clear.model.equations
    draws = equation.draws.copy()
    draws[::2, :, 1] *= 6
    model = replace(clear.model, equations=(replace(equation, draws=draws),))
    saved = regraded(clear, model=model, evidence=replace(clear.trained.evidence, model=model))
    assert "only to within a factor of 6" in refusal(saved)


def test_a_gain_beside_a_sharp_bend_is_doubtful():
    u = np.repeat([20.0, 35, 50, 65, 80], 150)
    split_range = u + 4 * (u - 50).clip(0)
    saved = train_model(dataset_of(u, plant(split_range, lag=25, noise=0.2)), Recipe())
    assert saved.grade.figures.level == "doubtful" and "halves or doubles" in saved.grade.causes


def test_an_input_that_sags_ever_more_slowly_from_the_first_row_is_one_move():
    u = 52 + 1.2 * np.exp(-np.arange(70) / 2) + 0.3 * np.exp(-np.arange(70) / 9)
    saved = trained(Recipe(), u=u, y=noisy(PLANT, np.append(40.0, u))[1:])
    assert "state the input's value before" in refusal(saved)


def test_a_log_that_ends_before_the_plant_settles_leaves_the_gain_open_upwards():
    inputs = steps(300, (30, 1), (90, 0), (150, 1), (210, 0))
    vessel = TruePlant(20.0, (700.0,), dead_time=5.0)
    saved = trained(PROCESS, u=inputs, y=noisy(vessel, inputs, 0.1))
    assert saved.grade.figures.level == "doubtful" and usual(saved).interval("gain")[1] == math.inf


def test_a_model_of_the_other_sign_than_an_unrejected_fit_gives_no_gain(clear, backwards):
    saved = regraded(clear, model=backwards, recipe=ARX)
    assert "the other way" in refusal(saved)
    assert "gain -2 to 2" in sentence(usual(saved)) and usual(saved).doubtful


def test_a_process_model_stands_in_for_a_simulator_that_it_contradicts(clear, backwards):
    saved = regraded(clear, model=backwards, recipe=Recipe())
    assert saved.grade.figures.level == "doubtful" and "beside it" in saved.grade.causes
    assert usual(saved).path.gain == pytest.approx(2, rel=0.05)
    assert design_of(saved, saved.pair, NEW_LOOP).model is clear.model
    assert tune_controller(saved, saved.pair, NEW_LOOP, None).controller.usual.gains.kp > 0


def test_the_interval_spans_the_fits_that_the_log_does_not_reject(clear):
    local = trained(Recipe("local-process"), u=STEPS, y=1.08 * noisy(PLANT, STEPS)).model
    low, high = usual(regraded(clear, model=local)).interval("gain")
    assert low < 2.01 and high > 2.15


def test_a_fit_that_the_log_rejects_is_no_witness():
    test = curved_log(1, "valve", "automatic")
    saved = train_model(dataset_from_logs("", [test.log]), Recipe("local-process"))
    assert saved.grade.figures.level == "good" and not saved.trained.evidence.witnesses


def test_a_black_box_that_no_other_fit_confirms_is_doubtful():
    inputs = np.repeat(np.random.default_rng(0).uniform(0, 1, 60), 15)
    outputs = lfilter([0, 0.3], [1, -0.7], np.tanh(14 * (inputs - np.median(inputs))))
    saved = trained(Recipe("mlp", input_lags=(1,), output_lags=(1,)), u=inputs, y=outputs)
    assert saved.grade.simulates.level == "good" and "No other fit" in saved.grade.figures.text


def with_gain_times(saved, factor):
    """As if the process fit had found that, and were sure of it."""
    (equation,) = saved.model.equations
    draws = equation.draws.copy()
    draws[..., 1] *= factor
    paths = (replace(equation.paths[0], gain=factor * equation.paths[0].gain),)
    model = replace(saved.model, equations=(replace(equation, paths=paths, draws=draws),))
    return regraded(saved, model=model, evidence=replace(saved.trained.evidence, model=model))


def test_a_model_on_which_the_logged_controller_is_unstable_is_doubtful(in_loop):
    assert in_loop.grade.figures.level == "good"
    assert "would be unstable" in with_gain_times(in_loop, 30).grade.causes


def test_a_model_that_opposes_the_logged_controller_is_not_tuned_on(in_loop):
    assert "by acting the other way" in refusal(with_gain_times(in_loop, -1))


def test_a_resonance_that_only_the_measured_response_shows_is_doubtful():
    inputs = np.random.default_rng(0).normal(size=1500) * 0.3 + np.tile(STEPS[:300], 5)
    mode = TruePlant(0.06, resonance=(1.2, 0.02))
    saved = trained(
        Recipe("process", {"structure": "lag"}),
        u=inputs,
        y=noisy(PLANT, inputs) + respond(mode, inputs),
    )
    assert "dB above the model" in saved.grade.figures.text


def test_no_open_loop_log_shows_a_plant_to_be_unstable(clear):
    runaway = trained(
        Recipe("process", {"structure": "unstable", "lag": "500"}),
        u=STEPS,
        y=noisy(TruePlant(-50.0, (-500.0,)), STEPS),
    )
    assert usual(regraded(clear, model=runaway.model)).disputed


def test_a_log_that_starts_in_mid_move_needs_the_input_before_it():
    test = unmatched_log(4, "diffusion", "sagging input")
    assert "state the input's value before" in refusal(of_log(test.log, Recipe()))
    inputs = test.log.values[:, 0]
    before = inputs[-1] - np.ptp(inputs) / 0.12
    saved = of_log(test.log, Recipe(stated={"input_before": str(before)}))
    assert usual(saved).path.gain == pytest.approx(test.plant.gain, rel=0.15)


@pytest.mark.parametrize("method", ["process", "local-process"])
@pytest.mark.parametrize("response", ["settles", "integrates"])
def test_process_models_settle_or_integrate_as_stated(method, response):
    plant = (
        TruePlant(0.01, (10.0,), response == "settles", 3.0)
        if response == "settles"
        else TruePlant(8.0, (800.0, 10.0))
    )
    saved = trained(Recipe(method, stated={"response": response}), u=STEPS, y=noisy(plant, STEPS))
    assert usual(saved).path.integrates == (response == "integrates")


def test_every_family_is_held_to_the_stated_sign():
    outputs = noisy(PLANT, STEPS, 0.001)
    process, arx = (
        trained(replace(recipe, stated={"sign": "negative"}), u=STEPS, y=outputs)
        for recipe in (PROCESS, ARX)
    )
    assert process.model.equations[0].paths[0].gain <= 0
    assert process.grade.level == arx.grade.level == "unusable"


def test_a_black_box_that_settles_is_not_tuned_as_the_integrator_that_is_stated():
    saved = trained(ARX, u=STEPS, y=noisy(PLANT, STEPS, 0.001))
    stated = replace(ARX, stated={"response": "integrates"})
    assert "as is stated" in refusal(regraded(saved, recipe=stated))


@pytest.mark.parametrize("stated", [{"sign": "up"}, {"sign": "+,-"}, {"input_before": "nan"}])
def test_a_statement_that_means_nothing_is_refused(stated):
    with pytest.raises(Problem, match=next(iter(stated))):
        of_log(log_of(u=STEPS, y=noisy(PLANT, STEPS)), Recipe(stated=stated))


def test_a_linear_fit_that_takes_a_mild_curve_for_drift_is_no_witness():
    dataset = dataset_of(WHOLE_RANGE, plant(WHOLE_RANGE, bend=0.1))
    saved = train_model(dataset, Recipe("local-process"))
    assert saved.grade.level == "good"
    assert usual(saved).interval("gain") == pytest.approx((4, 4), rel=0.05)


def test_a_staircase_is_not_judged_by_the_fit_that_lacked_its_last_step():
    u = np.repeat([20.0, 36, 52, 68, 85], [80, 170, 170, 160, 170])
    saved = train_model(dataset_of(u, plant(50 ** (u / 100), lag=25, noise=0.2)), Recipe())
    assert saved.trained.before_refit and saved.grade.level == "good"
    assert "training rows" in saved.grade.simulates.text


def test_a_planned_test_takes_its_pace_from_the_curved_model():
    """The linear fit takes the flat start of this staircase for a very long dead time."""
    u = np.repeat([20.0, 35, 50, 65, 80], 150)
    saved = train_model(dataset_of(u, plant(50 ** (u / 50), lag=25, noise=0.2)), Recipe())
    assert planned_test(saved, [(20, 80)], 40 * 25).holds.max() < 5 * 25


def test_an_integrating_process_model_stands_in_for_a_black_box_that_only_nearly_integrates():
    outputs = noisy(TruePlant(0.02, (10.0,), True, 3.0), STEPS - 0.3, 0.001)
    level = trained(PROCESS, u=STEPS - 0.3, y=outputs)
    box = trained(Recipe("state-space", {"states": 2, "regions": 1}), u=STEPS - 0.3, y=outputs)
    saved = regraded(level, model=box.model, recipe=Recipe())
    assert saved.trained.plant is level.model and saved.grade.figures.level == "good"


def test_even_steps_out_of_a_dead_zone_are_no_dead_time():
    u = np.repeat([20.0, 35, 50, 65, 80], [100, 190, 190, 190, 190])
    saved = train_model(dataset_of(u, plant((u - 33).clip(0), lag=25, noise=0.2)), Recipe())
    assert usual(saved).interval("dead_time")[1] < 20

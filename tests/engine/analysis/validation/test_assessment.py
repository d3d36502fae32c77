import re
from dataclasses import replace

import numpy as np
import pytest

from engine.analysis.validation.assessment import assess
from engine.analysis.validation.scenario import Scenario, range_warning, run_scenario
from engine.analysis.validation.scores import score
from engine.base.errors import Problem
from engine.data.sampling.resampling import resampled
from engine.models.lagged.forms import Gated
from engine.models.lagged.predictor import Fitted
from engine.training.recipe import Recipe
from projects.operations import train_model
from tests.samples import dataset_of, linear_plant, piecewise_plant

ARX = Recipe("arx", {}, (1,), (1,))


def judged(saved, dataset=None, use="validation", horizon=0):
    return assess(
        saved.trained, saved.pipeline, saved.dataset, dataset or saved.dataset, use, horizon
    )


def test_scores_by_hand():
    measured, scored = np.array([9, 1, 3, np.nan]), np.array([False, True, True, True])
    found = score("y", "test", 1, measured, np.array([0, 1.5, 2.5, 0]), scored)
    assert (found.rmse, found.nmse, found.fit) == (0.5, 0.25, 50)
    assert str(score("y", "test", 1, measured, np.full(4, np.nan), scored)) == "diverged"


def test_regions_share_out_the_samples_and_the_error():
    saved = train_model(dataset_of(*piecewise_plant()), Recipe("d-mksom", {"units": 6}, (1,), (1,)))
    found = judged(saved, horizon=1)
    _, samples, errors = np.array(found.region_table.rows).T
    assert samples.sum() == 299
    assert np.sqrt(np.nansum(samples * errors**2) / 299) == pytest.approx(found.score.rmse)
    assert "less error than the linear model" in found.verdict
    curve = found.horizon_curve
    assert curve.model[0] == pytest.approx(found.score.rmse, rel=0.3)
    assert (curve.model < curve.repeating).all()


def test_leaving_the_training_data_is_shaded():
    u, y = linear_plant()
    saved = train_model(dataset_of(u, y), ARX)
    assert not judged(saved).outside.any()
    u[500:520] = 3
    outside = np.flatnonzero(judged(saved, dataset_of(u, y)).outside) + 450
    assert outside[0] == 501 and 520 <= outside[-1] < 530


def test_a_divergence_is_placed_in_its_runs_own_time():
    saved = train_model(dataset_of(*linear_plant()), ARX)
    unstable = Fitted(Gated.linear(np.array([0.3, 1.2, 0.1]), np.ones(2, bool)))
    model = replace(saved.model, predictors=(replace(saved.model.predictors[0], fitted=unstable),))
    saved = replace(saved, trained=replace(saved.trained, model=model))
    assert re.match(r"The simulation runs away at 4[56]\d s\.", judged(saved).verdict)
    (run,) = saved.dataset.runs
    runs = run.marked(0, 600, "training"), replace(run, name="second")
    verdict = judged(saved, replace(saved.dataset, runs=runs)).verdict
    assert re.match(r"The simulation runs away at 4[56]\d s of 'second'\.", verdict)


def test_the_baseline_is_scored_on_the_models_rows():
    u, y = linear_plant()
    saved = train_model(dataset_of(u, y), ARX)
    long_memory = train_model(saved.dataset, Recipe("arx", {}, (1, 30), (1,))).model
    saved = replace(saved, trained=replace(saved.trained, model=long_memory))
    y[460] += 5  # among the rows that only the model needs to start from
    found = judged(saved, dataset_of(u, y))
    assert np.array_equal(found.baseline.scored, found.response.scored)
    assert found.baseline_score.rmse < 1e-3


def test_measurement_noise_is_not_blamed_on_an_exact_simulation_model():
    exact = train_model(dataset_of(*linear_plant()), ARX)
    tests = judged(exact, dataset_of(*linear_plant(2000, noise=0.05))).tests
    assert not tests.passed and tests.verdict.endswith("No effect of the input is left in them.")


def test_missing_rows_are_named():
    with pytest.raises(Problem, match="no test range"):
        judged(train_model(dataset_of(*linear_plant()), ARX), use="test")


def test_a_step_starts_at_the_steady_state():
    model = train_model(dataset_of(*linear_plant()), ARX).model
    time, values = run_scenario(model, 0, Scenario("step", -0.2, 0.4, 100))
    expected = np.where(time > 0, 5.8 - 1.2 * 0.7**time, 4.6)
    np.testing.assert_allclose(values[:, 1], expected, atol=1e-6)
    assert not range_warning(model, values)
    assert "u0, y1" in range_warning(model, run_scenario(model, 0, Scenario("ramp", 0, 5))[1])


@pytest.mark.parametrize("horizon", [0.5, 2.5, 6.5])
@pytest.mark.parametrize("initial", [1, 4])
def test_an_even_log_gets_the_origins_of_the_general_rule(horizon, initial):
    rows = np.arange(20)
    even = resampled(rows * 1.0, rows[:, None] * 1.0, np.array([False]), [0], 1.0)
    nudged = replace(even, positions=even.positions + 1e-9)
    np.testing.assert_array_equal(even.origins(horizon, initial), nudged.origins(horizon, initial))


def test_a_linear_model_is_not_called_enough_when_nothing_fits():
    u, _ = linear_plant()
    _, unrelated = linear_plant(seed=1)
    assert "does not follow" in judged(train_model(dataset_of(u, unrelated), ARX)).verdict

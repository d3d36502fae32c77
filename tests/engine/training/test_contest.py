"""Which family Identify hands out, and what it says of it."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.signal import lfilter

from engine.data.diagnosis.feedback import Feedback
from engine.models.local_process.model import LocalProcessModel
from engine.models.path import Path
from engine.models.process.editing import typed_model
from engine.models.process.model import ProcessModel
from engine.plants.excitation import prbs, random_steps
from engine.training.contest import beats, run_contest
from engine.training.evidence import Evidence
from engine.training.recipe import Recipe
from engine.training.records import repeats_one_path
from projects.operations import adopt_candidate, train_model
from projects.overview import headline
from tests import samples
from tests.benchmarks.true_plant import TruePlant
from tests.engine.training.process.logs import noisy, signals_of, steps

PLANT = TruePlant(2.0, (8.0,), dead_time=2.0)
QUICK = Recipe(options={"effort": "quick", "committee": 1})
LEVELS = random_steps(np.random.default_rng(0), 600, -1, 1, (10, 40))


def test_a_plain_plant_needs_no_search():
    trained = run_contest(signals_of(LEVELS, noisy(PLANT, LEVELS)), QUICK)
    assert trained.model is trained.evidence.model
    assert [type(own) for own in trained.adoptable] == [ProcessModel, LocalProcessModel]


def test_a_single_step_is_not_searched_even_if_no_structure_fits():
    inputs = steps(400, (40, 1.0))
    outputs = noisy(TruePlant(1.0, (30.0,), resonance=(4.0, 0.1)), inputs, 0.001)
    trained = run_contest(signals_of(inputs, outputs), QUICK)
    assert trained.model is trained.evidence.model and not trained.candidates


def test_two_set_point_steps_are_not_searched_however_busy_the_controller_is():
    rng = np.random.default_rng(0)
    setpoints = steps(1500, (300, 3.0), (900, -1.0))
    inputs, outputs = np.zeros((2, 1500))
    inner = integral = 0.0
    for t, noise in enumerate(rng.normal(0, 0.05, 1500)):
        outputs[t] = outputs[t - 1] + (inner + 0.5 * np.sin(3 * inner) - outputs[t - 1]) / 4 + noise
        integral += (setpoints[t] - outputs[t]) / 20
        inputs[t] = 0.5 * (setpoints[t] - outputs[t]) + integral
        inner += (inputs[t] - inner) / 5
    dataset = samples.dataset_of(
        inputs, np.column_stack([outputs, setpoints]), names=["u", "y", "r"]
    ).with_roles(["u"], ["y"], [], ["r"])
    assert "too few moves" in run_contest(samples.signals_of(dataset), QUICK).summary


def test_a_curve_that_only_the_last_step_shows_gets_a_local_process_model():
    inputs = np.repeat([0, 0.25, 0.5, 0.75, 1], 60)
    dataset = samples.dataset_of(inputs, noisy(PLANT, inputs + 3 * (inputs - 0.75).clip(0)))
    assert isinstance(run_contest(samples.signals_of(dataset), QUICK).model, LocalProcessModel)


@pytest.mark.parametrize("at_once", [0.0, 0.5])
def test_a_plant_of_higher_order_gets_a_linear_model(at_once):
    """An input that acts at once looks much like one that a controller sets."""
    rng = np.random.default_rng(0)
    inputs = prbs(rng, 800, -1, 1, 2)
    modes = (lfilter([0, 0.2], [1, -1.9 * np.cos(w), 0.9025], inputs) for w in (0.3, 0.9))
    outputs = sum(modes) + at_once * inputs + rng.normal(0, 0.01, 800)
    signals = signals_of(inputs, outputs)
    trained = run_contest(signals, QUICK)
    simulated = trained.model.simulate(signals.training[0].values, 50)[:, 0]
    assert np.std(simulated - outputs) < 0.05 * np.std(outputs)
    assert trained.model.region_count(0) == 1


@pytest.fixture(scope="module")
def two_levels():
    """A nonlinearity between two filters, which an input of two levels shows well."""
    inputs = prbs(np.random.default_rng(0), 700, 0, 1, 3)
    inner = lfilter([0, 0.2], [1, -0.8], inputs)
    outputs = noisy(TruePlant(1.0, (3.0,)), np.sin(5 * inner))
    return train_model(samples.dataset_of(inputs, outputs), QUICK)


def test_two_input_levels_do_not_keep_a_far_better_model_out(two_levels):
    assert two_levels.model.region_count(0) > 1 and two_levels.scores[1].fit > 85
    assert {"ProcessModel", "LaggedModel", "StateSpaceModel"} <= {
        type(own).__name__ for own in two_levels.trained.adoptable
    }


def test_validation_is_scored_before_the_refit():
    """The last quarter holds a level that the rest knows nothing of."""
    inputs = np.concatenate([LEVELS[:450], np.repeat([2.5, 1.5, 3.0], 50)])
    outputs = noisy(PLANT, inputs + 2 * (inputs - 1).clip(0))
    saved = train_model(samples.dataset_of(inputs, outputs), QUICK)
    shown = next(own for own in saved.scores if (own.use, own.horizon) == ("validation", 0))
    refitted = saved.model.simulate(np.column_stack([inputs, outputs]), 1)[450:, 0]
    assert shown.rmse > 10 * np.std(refitted - outputs[450:])
    assert "validation (before the refit)" in headline(saved)
    other = next(n for n, own in enumerate(saved.trained.adoptable, 1) if own is not saved.model)
    assert "validation (used to refit)" in headline(adopt_candidate(saved, other))


def test_unseen_validation_rows_change_nothing():
    recipe = replace(QUICK, options={**QUICK.options, "use_validation": False})
    outputs = noisy(PLANT, np.exp(2 * LEVELS) / 4)
    simulations = []
    for spoilt in (0.0, 5.0):
        changed = outputs + spoilt * (np.arange(600) >= 450)
        trained = run_contest(samples.signals_of(samples.dataset_of(LEVELS, changed)), recipe)
        simulations.append(trained.model.simulate(np.column_stack([LEVELS, outputs]), 1))
        assert trained.validation_use == "unseen" and not trained.before_refit
    np.testing.assert_array_equal(*simulations)


@dataclass(frozen=True, eq=False)
class Erring(ProcessModel):
    """A model whose free run has the given errors."""

    errors: np.ndarray = None

    def simulate(self, values, initial):
        return values[:, 1:] - self.errors[:, None]


def duel(rich_errors, simple_errors, loop=None, rich_gain=1.0, promise=None, moves=1):
    rows = np.arange(len(rich_errors))
    inputs = rows * (moves + 1) // len(rows) % 2 * 1.0
    held_out = signals_of(inputs, np.random.default_rng(5).normal(0, 10, len(rows)))
    models = []
    for gain, errors in ((rich_gain, rich_errors), (1.0, simple_errors)):
        plain = typed_model(held_out.channels, 1.0, [[Path("lag", gain)]], -np.ones(2), np.ones(2))
        models.append(Erring(plain.channels, 1.0, plain.scaling, plain.equations, errors))
    evidence = Evidence(models[1], (loop,) if loop else (), False)
    return beats(*models, held_out, evidence, promise or rich_errors.std() / simple_errors.std())


NOISE, OTHER_NOISE = np.random.default_rng(0).normal(size=(2, 3000))
DRIFT = 5 * np.sin(np.arange(3000) / 700)
LOOP = Feedback(0, 1, 1.0, True, True)


def test_a_small_sure_gain_wins_and_a_larger_one_on_one_slow_event_does_not():
    assert duel(NOISE, NOISE + 0.5 * OTHER_NOISE)
    assert not duel(NOISE, NOISE + 0.15 * OTHER_NOISE)  # a near tie
    assert not duel(NOISE + 0.5 * DRIFT, NOISE + DRIFT)
    assert duel(NOISE, NOISE + DRIFT)


def test_a_slow_gain_that_lasts_through_many_moves_wins():
    assert duel(NOISE + 0.5 * DRIFT, NOISE + DRIFT, moves=10)


def test_under_feedback_a_better_free_run_must_be_of_the_plant():
    assert duel(NOISE, NOISE + 3 * DRIFT, LOOP)
    assert not duel(NOISE, NOISE + 3 * DRIFT, LOOP, rich_gain=-1.0)  # the controller's inverse
    assert not duel(4 * NOISE, NOISE + 4 * DRIFT, LOOP)
    assert duel(4 * NOISE, NOISE + 4 * DRIFT)
    assert duel(NOISE, 0.3 * NOISE + DRIFT, LOOP)  # so small a disturbance cannot bias it


def test_cross_validation_counts_as_much_as_the_held_out_rows():
    assert duel(NOISE + 0.5 * DRIFT, NOISE + DRIFT, promise=0.1)
    assert not duel(NOISE + 3 * DRIFT, NOISE + DRIFT, promise=0.3)


@pytest.mark.parametrize(("laps", "repeats"), [(1, False), (2, True), (5, True)])
def test_a_path_that_is_gone_again_and_again_is_noticed(laps, repeats):
    lap = noisy(PLANT, LEVELS)[: 600 // laps]
    outputs = np.tile(lap, laps) + 0.01 * NOISE[:600]
    assert repeats_one_path(signals_of(LEVELS, outputs)) is repeats
    assert not repeats_one_path(signals_of(LEVELS, noisy(PLANT, steps(600, (50, 1.0)))))


def test_validation_rows_at_rest_give_way_to_the_last_moves():
    inputs = np.append(LEVELS[:400], np.full(200, LEVELS[399]))
    inner = lfilter([0, 0.2], [1, -0.8], inputs)
    outputs = noisy(TruePlant(1.0, (3.0,)), np.sin(4 * inner))
    trained = run_contest(samples.signals_of(samples.dataset_of(inputs, outputs)), QUICK)
    assert not isinstance(trained.model, ProcessModel | LocalProcessModel)

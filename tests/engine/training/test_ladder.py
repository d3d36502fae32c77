import numpy as np
import pytest
from scipy.signal import lfilter

from engine.plants.excitation import prbs, random_steps
from engine.training.ladder import clearly_smaller, climb
from engine.training.recipe import Recipe
from tests import samples
from tests.benchmarks.true_plant import TruePlant
from tests.engine.training.process.logs import noisy, signals_of

PLANT = TruePlant(2.0, (8.0,), dead_time=2.0)
QUICK = Recipe(options={"effort": "quick", "committee": 1})


def test_a_plain_plant_needs_no_search():
    inputs = random_steps(np.random.default_rng(0), 600, -1, 1, (10, 40))
    trained = climb(signals_of(inputs, noisy(PLANT, inputs)), QUICK)
    assert trained.model is trained.evidence.model and not trained.candidates


def test_a_nonlinear_plant_gets_local_models():
    inputs = random_steps(np.random.default_rng(0), 600, -1, 1, (10, 40))
    trained = climb(signals_of(inputs, noisy(PLANT, np.exp(2 * inputs) / 4)), QUICK)
    assert trained.model.region_count(0) > 1


@pytest.mark.parametrize("at_once", [0.0, 0.5])
def test_a_plant_of_higher_order_with_two_input_levels_gets_a_linear_model(at_once):
    """An input that acts at once looks much like one that a controller sets."""
    rng = np.random.default_rng(0)
    inputs = prbs(rng, 800, -1, 1, 2)
    modes = (lfilter([0, 0.2], [1, -1.9 * np.cos(w), 0.9025], inputs) for w in (0.3, 0.9))
    outputs = sum(modes) + at_once * inputs + rng.normal(0, 0.01, 800)
    signals = signals_of(inputs, outputs)
    trained = climb(signals, QUICK)
    simulated = trained.model.simulate(signals.training[0].values, 50)[:, 0]
    assert np.std(simulated - outputs) < 0.05 * np.std(outputs)
    assert trained.model.region_count(0) == 1


def test_a_few_moves_of_two_inputs_cannot_support_local_models():
    first = np.repeat([0, 1, 1, 0.1, 0.1, 0.7, 0.7, 0.2], 70)
    second = np.repeat([0, 0, 0.5, 0.5, 1, 1, 0.2, 0.2], 70)
    outputs = noisy(PLANT, (first + second / 2) ** 2)
    trained = climb(samples.signals_of(samples.dataset_of(np.c_[first, second], outputs)), QUICK)
    assert trained.model is trained.evidence.model and not trained.candidates


def test_following_a_drift_is_no_gain_but_a_small_sure_one_is():
    noise = np.random.default_rng(0).normal(size=(3000, 1))
    drift = 2 * np.sin(np.arange(3000) / 30)[:, None]
    echo = 0.5 * np.roll(noise, 40)
    assert not clearly_smaller(noise + drift, 1.1 * noise, 0.65)
    assert clearly_smaller(noise + echo, noise, 0.95)

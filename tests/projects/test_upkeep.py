"""Bands, holes, planned tests, updates and Refine, for every kind of model."""

import runpy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from engine.analysis.validation.assessment import assess
from engine.base.errors import Problem
from engine.training.changes import Change, changed
from engine.training.recipe import Recipe
from projects.document import Refinement, SavedModel
from projects.exporters.items import export_code
from projects.exporters.repeat import model_commands
from projects.operations import refine_model, train_model
from projects.simulation import half_widths, planned_test, simulate_log
from projects.storage import load_project
from projects.updating import update_model
from tests.engine.models.contract import CHECKS
from tests.projects.test_commands import folder, run  # noqa: F401
from tests.samples import dataset_of, log_of, score_of, write_log

RECIPES = {
    "process": Recipe("process"),
    "local-process": Recipe("local-process"),
    "arx": Recipe("arx", {}, (1, 2, 3, 4), (1,)),
    "state-space": Recipe("state-space", {"states": 2, "regions": 1}),
}
WHOLE_RANGE = np.repeat([5.0, 2, 8, 4, 9, 1, 6, 3, 7, 5], 60)
MIDDLE = np.repeat([5.0, 6.5, 3.5, 5], 60)


def plant(u, gain=2.0, lag=10.0, noise=0.02, bend=0.0, seed=0):
    pole = np.exp(-1 / lag)
    driven = gain * (u + bend * u**2)
    y = driven[0] + lfilter([0, 0, 0, 1 - pole], [1, -pole], driven - driven[0])
    return 20 + y + np.random.default_rng(seed).normal(0, noise, len(u))


@cache
def fitted(method):
    return train_model(dataset_of(WHOLE_RANGE, plant(WHOLE_RANGE)), RECIPES[method])


def error_on(model, **changes):
    values = np.column_stack([WHOLE_RANGE, plant(WHOLE_RANGE, noise=0, **changes)])
    return np.std(model.simulate(values, 1)[:, 0] - values[:, 1])


@pytest.mark.parametrize("method", RECIPES)
def test_the_band_holds_new_measurements_and_is_not_wide(method):
    u = WHOLE_RANGE[::-1]
    simulated = simulate_log(fitted(method), log_of(u, plant(u, seed=1)), 0, None)
    errors = (simulated.values[:, 1:] - simulated.estimates)[simulated.scored]
    widths = half_widths(fitted(method), simulated)[simulated.scored]
    assert np.mean(abs(errors) <= widths) > 0.85
    assert 2 * np.median(widths) < 8 * np.sqrt(np.mean(errors**2))


def test_a_hole_is_named_shaded_uncertain_flagged_and_tested_next(tmp_path):
    u = np.repeat([1.0, 2, 1.5, 1, 9, 8, 8.5, 9], 80)
    saved = train_model(dataset_of(u, plant(u, bend=0.1, noise=0.1)), Recipe("local-process"))
    u = np.repeat([1.5, 5.0], 100)
    simulated = simulate_log(saved, log_of(u, plant(u, bend=0.1)), 0, None)
    assert any("never tested from 2.4 to 7.6" in note for note in simulated.notes)
    widths = half_widths(saved, simulated)
    assert widths[-1] > 1.5 * widths[90]
    other = dataset_of(u, plant(u, bend=0.1))
    assert assess(
        saved.trained, saved.pipeline, saved.dataset, other, "validation", 0
    ).outside.any()
    source = next(own for own in export_code(saved, "python", tmp_path) if own.suffix == ".py")
    running = runpy.run_path(str(source))["Model"]([1.5], [23.0])
    for level, flag in ((1.5, 0), (5.0, 1), (8.5, 0), (11.0, 1)):
        running.step([level])
        assert running.outside == flag
    levels = planned_test(saved, duration=300).levels
    assert (levels.min(), levels.max()) == (1, 9) and np.mean(abs(levels - 5) < 2.6) > 0.6


@pytest.mark.parametrize("method", RECIPES)
def test_three_steps_update_the_whole_range(method):
    saved = fitted(method)
    same = update_model(saved, dataset_of(MIDDLE, plant(MIDDLE, seed=1)))
    assert "no change" in same.trained.summary and same.model is saved.model
    for changes, words in (({"gain": 1.6}, r"gain 20% lower"), ({"lag": 13}, "% longer")):
        updated = update_model(saved, dataset_of(MIDDLE, plant(MIDDLE, seed=1, **changes)))
        assert words in updated.trained.summary and updated.grade.level == "good"
        assert error_on(updated.model, **changes) < error_on(saved.model, **changes) / 3
    # What the old log taught is kept, so the ends of the range are no extrapolation.
    assert not simulate_log(updated, log_of(WHOLE_RANGE, plant(WHOLE_RANGE)), 0, None).notes


@pytest.mark.parametrize("method", RECIPES)
def test_a_changed_model_keeps_the_contract_and_refine_takes_the_change_back(method):
    saved = fitted(method)
    amounts = {Change("gain", 0): 0.1, Change("gain", 1): 0.1, Change("lag", 1): 0.3}
    worn = changed(saved.model, amounts)
    before, after = (own.linearize(own.scaling.centre, 0, 1) for own in (saved.model, worn))
    assert after.gain == pytest.approx(1.21 * before.gain, rel=0.01)
    for check in CHECKS:
        check(worn)
    refined = refine_model(
        replace(saved, trained=replace(saved.trained, model=worn)), Refinement({})
    )
    assert score_of(refined.scores, "validation", 0).rmse < 0.05


def test_an_integrator_is_updated_and_its_test_comes_back():
    def level(u, slope, seed):
        return 50 + slope * np.cumsum(np.append(0, u[:-1] - 5)) + plant(0 * u, seed=seed)

    u = np.repeat([5.0, 7, 3, 4, 6, 5], 50)
    saved = train_model(dataset_of(u, level(u, 0.1, 0)), Recipe("process"))
    assert "no change" in update_model(saved, dataset_of(u, level(u, 0.1, 1))).trained.summary
    assert "20% lower" in update_model(saved, dataset_of(u, level(u, 0.08, 1))).trained.summary
    signal = planned_test(saved).values[:, 0]
    assert np.ptp(signal) > 2 and np.ptp(level(signal, 0.1, 0)) < 1.1 * np.ptp(level(u, 0.1, 0))


def test_a_log_without_moves_updates_nothing():
    u = np.full(200, 5.0)
    with pytest.raises(Problem, match="No input moves"):
        update_model(fitted("process"), dataset_of(u, plant(u)))


def test_the_commands():
    write_log(Path("old.csv"), time=np.arange(600), u=WHOLE_RANGE, y=plant(WHOLE_RANGE))
    write_log(Path("new.csv"), time=np.arange(240), y=plant(MIDDLE, 1.6), u=MIDDLE)
    run("fit old.csv --input u --output y --model process --project p.h5")
    assert "gain 20% lower" in run("update p.h5 new.csv --as worn").stdout
    newest = load_project(Path("p.h5"))[0].get(SavedModel)
    assert newest.name == "worn" and not model_commands(newest)
    run("simulate p.h5 new.csv --to out.csv --bands")
    table = pd.read_csv("out.csv")
    assert list(table) == ["y", "y low", "y high"]
    assert (
        np.mean((table["y low"] <= plant(MIDDLE, 1.6)) & (plant(MIDDLE, 1.6) <= table["y high"]))
        > 0.85
    )
    run("simulate p.h5 new.csv --to out.csv --bands --horizon 3", status=1)
    run("plant-test p.h5 --range -2 12 --duration 400 --to test.csv")
    time, u = pd.read_csv("test.csv").to_numpy().T
    assert (len(time), u.min(), u.max()) == (400, -2, 12)
    for wrong in ("--range 3 1", "--range 0 1 --range 0 1", "--duration 2", "--duration nan"):
        run(f"plant-test p.h5 {wrong}", status=1)


def test_a_first_test_of_two_inputs_needs_no_log():
    run("plant-test --settling-time 120 --range 0 10 --range 40 60 --input a --input b --to t.csv")
    table = pd.read_csv("t.csv")
    assert list(table) == ["time [s]", "a", "b"] and table["time [s]"].max() < 1200
    assert table["b"].between(40, 60).all() and abs(table["a"].corr(table["b"])) < 0.5
    run("plant-test --range 0 1", status=1)


def test_an_update_sets_the_level_although_the_model_errs_slowly():
    """The slow errors pass for a drift, beside which an offset hardly shows."""
    stairs = np.repeat([1.0, 3, 5, 7, 9], 100)
    saved = train_model(dataset_of(stairs, plant(stairs, bend=0.3, noise=0.2)), Recipe())
    later = 0.8 * plant(WHOLE_RANGE, bend=0.3, noise=0)
    updated = update_model(saved, dataset_of(WHOLE_RANGE, later))
    errors = updated.model.simulate(np.column_stack([WHOLE_RANGE, later]), 1)[:, 0] - later
    assert abs(errors.mean()) < 0.01 * later.std()

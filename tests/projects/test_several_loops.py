"""A control system's export: separate loops, a cascade, and gains that were changed on the way."""

from dataclasses import replace

import numpy as np
import pytest

from engine.control.block.recovery import logged_tuning
from engine.control.comparing.comparison import compare
from engine.control.comparing.recommendation import recommend
from engine.control.comparing.tables import describe_test
from engine.control.controller import Gains
from engine.control.options import NEW_LOOP
from engine.control.tuning.proposal import tuned
from engine.data.assembly import dataset_from_logs
from engine.data.interaction import separate_loops
from engine.data.log import Log
from engine.data.preparation.pipeline import learn_pipeline
from engine.training.recipe import Recipe
from projects.commissioning import comparison_of, design_of, tune_all, tune_controller, tune_loop
from projects.document import Project
from projects.operations import train_model, train_models
from projects.storage import load_project, update_project
from projects.survey import survey
from tests.benchmarks.cascades import cascade_log, judge_cascade
from tests.engine.control.loop_logs import loop_log

SLUGGISH, HEALTHY, BOLD = Gains(0.3, 60.0), Gains(2.0, 28.0), Gains(7.0, 25.0)


def export(*gains):
    """One loop for each set of gains, each with its steps and its noise at other times."""
    logs = [loop_log(own, limits=(-1e3, 1e3)) for own in gains]
    channels = tuple(
        replace(channel, name=f"TIC{at}.{parameter}")
        for at, log in enumerate(logs)
        for channel, parameter in zip(log.channels, ("OP", "PV", "SP"), strict=True)
    )
    values = np.hstack([log.values[67 * at :][:1400] for at, log in enumerate(logs)])
    return Log("export", channels, values, np.arange(1400.0), 1.0)


def groups_of(log):
    dataset = dataset_from_logs(log.name, [log])
    groups = separate_loops(dataset, learn_pipeline(dataset).signals(dataset))
    return [[own.channels[column].name for column in own.used] for own in groups]


def test_loops_stay_together_if_one_disturbs_another():
    log = export(HEALTHY, HEALTHY, SLUGGISH)
    values = log.values.copy()
    values[:, 7] += np.convolve(values[:, 0] - 40, 0.01 * 0.95 ** np.arange(200))[:1400]
    assert groups_of(replace(log, values=values)) == [
        ["TIC1.OP", "TIC1.PV"],
        ["TIC0.OP", "TIC2.OP", "TIC0.PV", "TIC2.PV"],
    ]


def test_a_neighbour_that_was_never_tuned_is_closed_with_its_logged_gains():
    saved = train_model(dataset_from_logs("export", [export(SLUGGISH, HEALTHY)]), Recipe("process"))
    (loop,) = tune_loop(Project(), saved, saved.pair, NEW_LOOP, None)
    (neighbour,) = comparison_of(loop, Project()).test.beside
    assert neighbour.usual.gains.numbers == pytest.approx(HEALTHY.numbers, rel=0.03)


def test_separate_loops_get_a_model_each_and_one_table():
    project = Project()
    for saved in train_models(
        dataset_from_logs("export", [export(HEALTHY, SLUGGISH, BOLD)]), Recipe()
    ):
        project = project.added_with_data(saved)
    saved = project.models[-1]
    loops, refusals = tune_all(project, saved, saved.pair.held, lambda *_: NEW_LOOP)
    assert len(project.models) == len(loops) == 3 and not refusals
    rows = survey(saved, replace(project, controllers=tuple(loops))).rows
    assert [row[:2] for row in rows] == [
        ("TIC2.PV", "Retune: too bold"),
        ("TIC1.PV", "Retune: too slow"),
        ("TIC0.PV", "Nothing"),
    ]
    assert [row[4] == "none" for row in rows] == [False, True, True]


def test_a_cascade_is_recognised_and_tuned_from_the_inside(tmp_path):
    *paths, log = cascade_log(3)
    both = [replace(own, role="input") if own.name == "TC1.OP" else own for own in log.channels]
    assert groups_of(replace(log, channels=tuple(both))) == [["TC2.OP", "TC1.PV", "TC2.PV"]]

    saved = train_model(dataset_from_logs("cascade", [log]), Recipe("process"))
    inner_peak, outer_peak, speed = judge_cascade(*paths, saved)
    assert max(inner_peak, outer_peak) < 2 and speed > 0.3
    inner, outer = tune_loop(Project(), saved, saved.pair, NEW_LOOP, None)
    update_project(
        tmp_path / "p.h5", lambda empty: empty.added_with_data(saved).added(inner).added(outer)
    )
    project = load_project(tmp_path / "p.h5")[0]
    assert project.controllers[-1].controller.input.name == "TC2.SP"
    comparison = comparison_of(project.controllers[-1], project)
    assert comparison.present and recommend(comparison, "good").advice == "use"


def retuned(*gains):
    logs = [loop_log(own) for own in gains]
    values = np.vstack([log.values for log in logs])
    return dataset_from_logs(
        "oven", [replace(logs[0], values=values, time=np.arange(len(values)) * 1.0)]
    )


@pytest.mark.parametrize("gains", [(HEALTHY, HEALTHY), (BOLD, SLUGGISH, HEALTHY)])
def test_the_present_gains_are_the_newest(gains):
    dataset = retuned(*gains)
    logged = logged_tuning(learn_pipeline(dataset).signals(dataset), 0, 1)
    assert logged.gains.numbers == pytest.approx(HEALTHY.numbers, rel=0.03)
    if len(set(gains)) == 1:
        assert logged.earlier is None
    else:
        assert logged.earlier.numbers == pytest.approx(SLUGGISH.numbers, rel=0.05)
        assert sum(map(len, logged.since)) == pytest.approx(1600, abs=40)


def compared(dataset):
    saved = train_model(dataset, Recipe("process"))
    return comparison_of(tune_controller(saved, saved.pair, NEW_LOOP, None), Project())


def test_a_change_of_gains_is_told_with_the_errors_before_and_since():
    assert "Before that it was" in describe_test(compared(retuned(SLUGGISH, HEALTHY)))


def test_a_log_that_is_slower_than_its_loop_does_not_judge_the_present_gains():
    values = np.vstack([loop_log(HEALTHY).values[first::40] for first in range(0, 40, 4)])
    log = replace(
        loop_log(HEALTHY), values=values, time=np.arange(len(values)) * 40.0, sample_time=40.0
    )
    saved = train_model(dataset_from_logs("oven", [log]), Recipe("process"))
    design = design_of(saved, saved.pair, NEW_LOOP)
    comparison = compare(design, tuned(design), None, "simc", [])
    assert comparison.present is None and "too slow" in recommend(comparison, "good").text

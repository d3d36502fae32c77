"""A small project with one of everything that a file can hold.

`python -m tests.projects.whole_project` writes the present format's sample file. Run it once, when
a new format version is made; the files of released versions never change.
"""

from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np

from engine.analysis.dynamics.pair import Pair
from engine.analysis.studies.plans import plan_quantizers
from engine.control.options import NEW_LOOP, Tuning
from engine.data.assembly import dataset_from_logs
from engine.data.sampling.steps import Decimate, Despike, Detrend, LowPass
from engine.plants.experiments import heat_exchanger_log
from engine.training.recipe import Recipe
from projects.commissioning import tune_controller
from projects.document import Project, Refinement
from projects.operations import refine_model, run_studies, train_model
from projects.storage import FORMAT_VERSION, save_project
from projects.updating import update_model
from tests.benchmarks.instrument_logs import instrument_log
from tests.benchmarks.instruments import dataset_of
from tests.engine.control.test_whole_plant import PID, fitted_servo

FORMATS = Path(__file__).parent / "formats"


def whole_project():
    dataset = dataset_from_logs("Wärme/1", [heat_exchanger_log(samples=500)])
    dataset = dataset.with_run(0, dataset.runs[0].split(350, 100))
    prepared = replace(dataset, steps=(Despike(), LowPass(0.5), Decimate(2), Detrend("trend")))
    project, small = Project().added(dataset), {"units": 4, "epochs": 2}
    for data, recipe in (
        (dataset, Recipe("d-mksom", small, (1,), (1, 2), (2,), scheduling=("flow(t-3)",))),
        (dataset, Recipe("ksom", small, inverse=True)),
        (prepared, Recipe("mlp", {"hidden": 3, "layers": 2, "epochs": 5}, (1,), (1,))),
        (dataset, Recipe("mixture", {"experts": 2, "hidden": 1, "epochs": 2}, (1,), ())),
        (dataset, Recipe("auto", {"effort": "quick"})),
        (dataset, Recipe("process")),
        (dataset, Recipe("local-process")),
        (dataset, Recipe("state-space", {"states": 2, "regions": 2})),
    ):
        project = project.added(train_model(data, recipe))
    project = project.added(
        refined := refine_model(project.models[0], Refinement({"iterations": 9}))
    )
    project = project.added(
        *run_studies([(dataset, plan_quantizers(project.models[0].recipe, 2, 1))])
    )
    return project.added(
        tune_controller(project.models[-1], Pair.of(refined.model), Tuning(), None)
    )


def sample_project():
    """With what only special plants have: a sticky valve, an update, and a servo with its notch."""
    sticky = train_model(dataset_of(instrument_log(0, "backlash", automatic=True)), Recipe())
    servo = fitted_servo()[1]
    project = whole_project()
    project = project.added(update_model(project.models[6], worn_exchanger()))
    for saved, tuning in ((sticky, NEW_LOOP), (servo, PID)):
        project = project.added(saved)
        project = project.added(tune_controller(project.models[-1], saved.pair, tuning, None))
    return project


def worn_exchanger():
    log = heat_exchanger_log(samples=500)
    return dataset_from_logs("later", [replace(log, values=log.values * [1, 0.8])])


def assert_same(one, other, where="project"):
    if is_dataclass(one):
        assert type(one) is type(other), where
        for field in fields(one):
            assert_same(
                getattr(one, field.name), getattr(other, field.name), f"{where}.{field.name}"
            )
    elif isinstance(one, dict):
        assert_same(tuple(one.items()), tuple(other.items()), where)
    elif isinstance(one, tuple):
        assert isinstance(other, tuple) and len(one) == len(other), where
        for index, pair in enumerate(zip(one, other, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(one, np.ndarray):
        np.testing.assert_array_equal(one, other, where, strict=True)
    else:
        assert one == other or (one != one and other != other), where


if __name__ == "__main__":
    FORMATS.mkdir(exist_ok=True)
    save_project(sample_project(), FORMATS / f"version-{FORMAT_VERSION}.h5")

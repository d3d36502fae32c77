"""Ten times the rows should take at most twelve times the time."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

from threadpoolctl import threadpool_limits

from engine.analysis.validation.assessment import assess
from engine.data.advice.overview import advise
from engine.data.sampling.steps import Decimate, Despike
from engine.training.methods import REGRESSION_METHODS
from engine.training.recipe import Recipe
from projects.document import Project, Refinement
from projects.importers import read_log
from projects.operations import refine_model, train_model
from projects.storage import load_project, save_project
from tests.benchmarks.speed.timing import best_of, long_record, show, write_long_log
from tests.samples import dataset_of, signals_of


def operations(folder, rows):
    log, path = write_long_log(folder / f"{rows}.csv", rows), folder / f"{rows}.h5"
    data = dataset_of(*long_record(rows).T)
    saved = train_model(data, Recipe("mixture", {"epochs": 2}))
    works = {
        "Import": lambda: read_log(log),
        "Despike and decimate": lambda: signals_of(replace(data, steps=(Despike(), Decimate(4)))),
        "Advice": lambda: advise(signals_of(data)),
        "Refine, 5 iterations": lambda: refine_model(saved, Refinement({"iterations": 5})),
        "Validate": lambda: assess(saved.trained, saved.pipeline, data, data, "training", 0),
        "Save": lambda: save_project(Project((data,), (saved,)), path, overwrite=True),
        "Open": lambda: load_project(path),
    }
    for key, method in REGRESSION_METHODS.items():
        fixed = {"epochs": 3} if "epochs" in method.options.declarations() else {}
        recipe = Recipe(key, fixed, (1, 2, 3), (1, 2, 3))
        works[f"Train and score {method.title}"] = lambda own=recipe: train_model(data, own)
    return works


def run():
    show("Work", "100,000 rows [s]", "1,000,000 rows [s]", "Ratio")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        small, large = (operations(Path(folder), rows) for rows in (100_000, 1_000_000))
        for name in small:
            few, many = best_of(1, small[name], large[name], clock=time.process_time)
            show(name, few, many, many / few)

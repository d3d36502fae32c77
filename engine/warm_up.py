"""Runs every kernel once, so that it is compiled, or loaded from the cache, before it is needed."""

from importlib import import_module

from engine.data.assembly import dataset_from_logs
from engine.methods import METHODS
from engine.plants.experiments import first_order_log
from engine.preparation.pipeline import learn_pipeline
from engine.progress import Progress, Report
from engine.recipe import Recipe
from engine.refine import RefineOptions, refine
from engine.training import train


def warm_up(report: Report) -> None:
    dataset = dataset_from_logs("", [first_order_log()])
    signals = learn_pipeline(dataset).signals(dataset)
    for key, method in METHODS.items():
        brief = {"epochs": 2} if "epochs" in method.options.declarations() else {}
        model = train(signals, Recipe(key, brief, (1,), (1,)), report).model
        model.simulate(signals.validation[0].values, 1)
        if key == "mixture":
            refine(model, signals, RefineOptions(iterations=1), report)
    for library in ("scipy.stats", "control"):  # seconds each, during which Stop would not act
        report(Progress("Loading", 1))
        import_module(library)

"""Saving and opening beside plain h5py, and adding a model to a small and a large project."""

import hashlib
import os
import shutil
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import h5py

from engine.training.recipe import Recipe
from engine.training.train import train
from projects.document import Project
from projects.operations import train_model
from projects.storage import load_project, save_project
from tests.benchmarks.speed.timing import best_of, command_cost, long_record, show, write_long_log
from tests.samples import dataset_of


def save_plainly(path, arrays):
    """As a project holds arrays: in one piece, with a SHA-256, and flushed to the disk."""
    with h5py.File(path, "w", libver=("v108", "v108")) as file:
        for name, array in arrays.items():
            file.create_dataset(name, data=array)
            file.attrs[name] = hashlib.sha256(array).hexdigest()
    with path.open("r+b") as written:
        os.fsync(written.fileno())


def open_plainly(path):
    with h5py.File(path) as file:
        assert all(hashlib.sha256(file[name][:]).hexdigest() == file.attrs[name] for name in file)


def save_and_open(folder):
    values = long_record(1_000_000, 8)
    project = Project().added(dataset_of(values[:, :1], values[:, 1:]))
    arrays = {"time": project.datasets[0].runs[0].time, "values": values}
    ours, plain = folder / "ours.h5", folder / "plain.h5"
    best = partial(best_of, 5, clock=time.process_time)
    show("A million rows of 8 channels", "LocalID [CPU s]", "h5py [CPU s]")
    save = partial(save_project, project, ours, overwrite=True)
    show("Save", *best(save, partial(save_plainly, plain, arrays)))
    show("Open", *best(partial(load_project, ours), partial(open_plainly, plain)))


def add_a_model(folder):
    write_long_log(folder / "log.csv", 2000)
    dataset = dataset_of(*long_record(2000).T)
    fit = "fit log.csv --input u --output y --project p.h5 --model d-mksom"
    show("Models in the project", "fit --model d-mksom [CPU s]", "list [CPU s]")
    recipe = Recipe("d-mksom", {}, (1, 2), (1, 2))
    first = train_model(dataset, recipe)  # its grade serves for all, which saves a minute
    signals = first.pipeline.signals(dataset)
    project = Project()
    for count in (1, 100):
        for seed in range(len(project.models), count):
            trained = train(signals, replace(recipe, seed=seed))
            trained = replace(trained, evidence=first.trained.evidence)
            project = project.added_with_data(replace(first, name=f"Model {seed}", trained=trained))
        save_project(project, folder / "before.h5", overwrite=True)
        costs = []
        for _ in range(3):
            shutil.copy(folder / "before.h5", folder / "p.h5")
            costs.append([command_cost(line, folder)[0] for line in (fit, "list p.h5")])
        show(count, *map(min, zip(*costs, strict=True)))


def run():
    with tempfile.TemporaryDirectory() as folder:
        save_and_open(Path(folder))
        add_a_model(Path(folder))

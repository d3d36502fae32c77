"""Which channels of a data set are drawn."""

import numpy as np

from projects.figures.signals import dataset_figure
from tests.samples import dataset_of


def test_of_five_loops_every_measurement_is_drawn_and_the_rest_is_named():
    inputs, outputs = np.random.default_rng(0).normal(size=(2, 50, 5))
    figure = dataset_figure(dataset_of(inputs, outputs, names=list("abcdevwxyz")))
    drawn = {getattr(mark, "name", "") for panel in figure.panels for mark in panel.marks}
    assert set("vwxyz") <= drawn and figure.note == "Not plotted: d, e."

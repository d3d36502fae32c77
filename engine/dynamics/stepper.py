"""Run a model one sample at a time, as a loop closed around it needs to."""

import numpy as np

from engine.arrays import Array, readonly
from engine.dynamics.pair import Pair
from engine.forms import kernels
from engine.model import Model


class Stepper:
    """One pair of a model, started with `values` (all channels) held.

    `step` takes the driver at time t and returns the target at t + `foresight(model, driver)`.
    For a forward model this is a `Plant`.
    """

    def __init__(self, model: Model, pair: Pair, values: Array) -> None:
        self.sample_time, self.output = model.sample_time, float(values[pair.target])
        self._pair, self._width, self._now = pair, len(values), 0
        self._centre, self._spread = model.scaling.centre.tolist(), model.scaling.spread.tolist()
        # A ring of rows, stored twice over, so that the past always lies in one piece.
        rows = model.memory + model.lead + 1
        self._ring, self._history = (
            rows * self._width,
            np.tile(model.scaling.apply(values), 2 * rows),
        )
        self._estimate, self._predictors = np.empty(1), []
        for predictor in model.predictors:
            columns, lags = np.array(predictor.terms).T
            lags = lags - foresight(model, pair.driver) * (columns == pair.driver)
            places, x = (rows - lags) * self._width + columns, np.empty((1, len(lags)))
            arguments = (*predictor.form.packed(), readonly(x), self._estimate)
            self._predictors.append((predictor, places, x[0], arguments))

    def step(self, u: float) -> float:
        driver, target = self._pair.driver, self._pair.target
        self._now = (self._now + self._width) % self._ring
        past, ring = self._history[self._now :], self._ring
        past[driver] = past[ring + driver] = (u - self._centre[driver]) / self._spread[driver]
        for predictor, places, x, arguments in self._predictors:
            x[:] = past[places]
            kernels.evaluate_rows(*arguments)
            value, (low, high) = self._estimate.item(), predictor.limits
            bounded = min(max(value, low), high) if abs(value) < kernels.DIVERGED else np.nan
            past[predictor.target] = past[ring + predictor.target] = bounded
        self.output = float(past.item(target) * self._spread[target] + self._centre[target])
        return self.output


def foresight(model: Model, driver: int) -> int:
    """1 for a plant that takes a sample to answer, 0 for direct feedthrough, less to look ahead."""
    return min([1, *(n for p in model.predictors for column, n in p.terms if column == driver)])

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
        self._pair, self._scaling, self._now = pair, model.scaling, 0
        self._history = np.tile(model.scaling.apply(values), (model.memory + model.lead + 1, 1))
        self._estimate, self._predictors = np.empty(1), []
        for predictor in model.predictors:
            columns, lags = np.array(predictor.terms).T
            lags = lags - foresight(model, pair.driver) * (columns == pair.driver)
            self._predictors.append((predictor, *predictor.form.packed(), columns, lags))

    def step(self, u: float) -> float:
        driver, target = self._pair.driver, self._pair.target
        centre, spread = self._scaling.centre, self._scaling.spread
        self._now = (self._now + 1) % len(self._history)
        row = self._history[self._now]
        row[driver] = (u - centre[driver]) / spread[driver]
        for predictor, shape, table, columns, lags in self._predictors:
            x = self._history[(self._now - lags) % len(self._history), columns]
            kernels.evaluate_rows(shape, table, readonly(x[None]), self._estimate)
            value, (low, high) = self._estimate[0], predictor.limits
            bounded = min(max(value, low), high)
            row[predictor.target] = bounded if abs(value) < kernels.DIVERGED else np.nan
        self.output = float(row[target] * spread[target] + centre[target])
        return self.output


def foresight(model: Model, driver: int) -> int:
    """1 for a plant that takes a sample to answer, 0 for direct feedthrough, less to look ahead."""
    return min([1, *(n for p in model.predictors for column, n in p.terms if column == driver)])

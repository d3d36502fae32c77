"""Differentiate the whole predictor at an equilibrium, gate included.

An expert's own poles are not the plant's: the gate's slope contributes as much as the experts do.
"""

from collections.abc import Callable

import numpy as np

from engine.arrays import Array
from engine.dynamics.transfer import Transfer
from engine.errors import Problem
from engine.model import Model, Predictor

MOST_ORDER = 500
_NUDGE = 1e-5
_NOISE = 1e-10  # what rounding leaves in a difference quotient


def estimate(predictor: Predictor, x: Array) -> Array:
    """The scaled target at rows of scaled regressors."""
    return np.clip(predictor.form.evaluate(x), *predictor.limits)


def slopes(function: Callable[[Array], Array], points: Array, columns: list[int]) -> Array:
    """(points, columns, results): derivatives of a function that maps rows to rows."""
    nudges = _NUDGE * np.eye(points.shape[1])[columns]
    moved = points[:, None] + np.vstack([0 * nudges[:1], nudges, -nudges])
    values = function(moved.reshape(-1, points.shape[1])).reshape(*moved.shape[:2], -1)
    ahead = (values[:, 1 : len(columns) + 1] - values[:, :1]) / _NUDGE
    behind = (values[:, :1] - values[:, len(columns) + 1 :]) / _NUDGE
    # A hard gate jumps at a border; the side that stays in the region has the smaller quotient.
    jumps = abs(ahead - behind) > 0.05
    found = np.where(jumps, np.where(abs(ahead) < abs(behind), ahead, behind), (ahead + behind) / 2)
    return np.where(abs(found) < _NOISE, 0.0, found)


def linearize(model: Model, point: Array, driver: int, target: int) -> Transfer:
    """From one driver to one target at `point` (all channels), with the other drivers held."""
    own, driven = _polynomials(model, model.scaling.apply(point), driver)
    if (len(own) - 1) * len(model.targets) > MOST_ORDER:
        raise Problem(
            f"The model's order is above {MOST_ORDER}, too high to linearize. "
            "Decimate the data, or use shorter lags of the estimated channels."
        )
    start = int(driven.any(axis=1).argmax())
    numerator, denominator = _solve(own, driven[start:], model.targets.index(target))
    first = int((numerator != 0).argmax())
    return Transfer(
        _trimmed(numerator[first:]) * model.scaling.spread[target] / model.scaling.spread[driver],
        _trimmed(denominator),
        start + first - model.lead if numerator.any() else 0,
        model.sample_time,
    )


def _polynomials(model: Model, scaled: Array, driver: int) -> tuple[Array, Array]:
    """A and B, by lag, of A(1/z) targets = z^lead B(1/z) driver."""
    targets = model.targets
    order = max((n for p in model.predictors for c, n in p.terms if c in targets), default=0)
    own = np.zeros((order + 1, len(targets), len(targets)))
    own[0] = np.eye(len(targets))
    driven = np.zeros((model.lead + model.memory + 1, len(targets)))
    for row, predictor in enumerate(model.predictors):
        for (column, lag), slope in zip(predictor.terms, _gradient(predictor, scaled), strict=True):
            if column in targets:
                own[lag, row, targets.index(column)] -= slope
            elif column == driver:
                driven[model.lead + lag, row] += slope
    return own, driven


def _gradient(predictor: Predictor, scaled: Array) -> Array:
    x = scaled[[column for column, _ in predictor.terms]]
    return slopes(lambda rows: estimate(predictor, rows), x[None], list(range(len(x))))[0, :, 0]


def _solve(own: Array, driven: Array, row: int) -> tuple[Array, Array]:
    """Cramer's rule for polynomials, by way of their values on the unit circle."""
    if own.shape[1] == 1:
        return driven[:, 0], own[:, 0, 0]
    size = 2 * (len(own) * own.shape[1] + len(driven))
    matrices = np.fft.rfft(own, size, axis=0)
    replaced = matrices.copy()
    replaced[:, :, row] = np.fft.rfft(driven, size, axis=0)
    with np.errstate(all="ignore"):
        both = np.fft.irfft([np.linalg.det(replaced), np.linalg.det(matrices)], size)
    both[abs(both) < 1e-13] = 0
    return both[0], both[1]


def _trimmed(coefficients: Array) -> Array:
    return coefficients[: np.flatnonzero(coefficients).max(initial=0) + 1].copy()

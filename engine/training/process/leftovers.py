"""Whether a richer model than a process model could do better: a test of its prediction errors."""

import math

import numpy as np

from engine.base.arrays import Array, readonly
from engine.models.process import kernels as recursions
from engine.models.process.equation import path_settings
from engine.models.process.path import Path
from engine.training.process.likelihood import Evaluation, Likelihood

_RECENT = 12  # samples
_LEAST_SHARE = 0.01  # of the prediction errors' variance
_DEVIATIONS = 6.0  # of the F statistic; chance reaches this about once in ten thousand tests


def inputs_explain_more(likelihood: Likelihood, best: Evaluation) -> bool:
    """Whether other dynamics, or powers and products of the signals, explain some of the errors.

    What the errors' own past explains is disturbance, and does not count.
    """
    data = likelihood.data
    errors = best.errors[data.measured]
    own_past = [_delayed(best.errors, lag) for lag in range(1, _RECENT + 1)]
    base = np.vstack([best.directions, own_past])[:, data.measured]
    left = _unexplained(base, errors)
    for features in (_other_dynamics(likelihood, best), _curvatures(likelihood, best)):
        likelihood.whiten(features, best.hypothesis)
        spare = len(errors) - len(base) - len(features)
        if spare < len(features):
            continue
        remaining = _unexplained(np.vstack([base, features[:, data.measured]]), errors)
        floor = best.squares - float(errors @ errors)
        ratio = (left - remaining) / len(features) / ((remaining + floor) / spare)
        significant = ratio > 1 + _DEVIATIONS * math.sqrt(2 / len(features) + 2 / spare)
        if significant and left - remaining > _LEAST_SHARE * left:
            return True
    return False


def _other_dynamics(likelihood: Likelihood, best: Evaluation) -> Array:
    data = likelihood.data
    first = int(data.under_feedback)  # a controller answers the same sample's output
    rows = []
    for inputs, path in zip(data.inputs, best.hypothesis.paths, strict=True):
        delay = int(path.dead_time) if path.acts else 0
        lags = {*range(first, _RECENT), *range(max(delay - 2, first), delay + 4)}
        rows += [_delayed(inputs, lag) for lag in sorted(lags)]
        for lag in np.geomspace(2, max(data.span / 8, 3), 6).tolist():
            rows.append(filtered(likelihood, inputs, Path("lag", 1.0, lag, dead_time=delay)))
    return np.array(rows)


def _curvatures(likelihood: Likelihood, best: Evaluation) -> Array:
    data = likelihood.data
    rows = []
    for column, (inputs, path) in enumerate(zip(data.inputs, best.hypothesis.paths, strict=True)):
        stable = path.acts and not path.unstable
        shape = path if stable else Path("lag", 1.0, 5.0)
        level = likelihood.response(column, shape)
        level = (level - level.mean()) / (level.std() or 1.0)
        motion = np.diff(level, prepend=level[0])
        terms = [inputs**2, inputs**3, inputs * level, level**2, level**3, abs(motion)]
        terms += [np.sign(motion), inputs * level**2, inputs**2 * level]
        quick = Path("lag", 1.0, 1.0, dead_time=shape.dead_time)
        rows += [filtered(likelihood, term, own) for term in terms for own in (shape, quick)]
    return np.array(rows)


def filtered(likelihood: Likelihood, values: Array, shape: Path) -> Array:
    """Through the linear part of a path."""
    linear = shape.changed({"friction": 0.0, "dead_zone": 0.0, "rest_input": values.mean()})
    matrix, delay = linear.sampled(1.0)
    settings = path_settings(linear, delay, 1.0)
    return recursions.respond(matrix, settings, readonly(values), likelihood.data.bounds)


def _delayed(values: Array, lag: int) -> Array:
    return np.asarray(values[np.maximum(np.arange(len(values)) - lag, 0)])


def _unexplained(rows: Array, errors: Array) -> float:
    rows = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    weights = np.linalg.solve(rows @ rows.T + 1e-11 * np.eye(len(rows)), rows @ errors)
    return float(((errors - weights @ rows) ** 2).sum())

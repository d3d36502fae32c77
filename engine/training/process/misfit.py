"""The static gains of a plant that no structure describes.

The disturbance's model takes up the slow part of whatever a structure misses, which biases the gain
and hides that bias. A regression on chains of lags of the inputs and the output has no structure to
miss. Its gains are vague, but they show how far a path's may be out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.base.arrays import Array
from engine.models.process.path import Path
from engine.training.process.leftovers import filtered
from engine.training.process.likelihood import Hypothesis, Likelihood
from engine.training.process.posterior import DRAWS

_LAGS = 14
_LONGEST_LAG = 0.02  # of the log
_TEMPERATURE = 2.0  # the regression is not exact either
_LEAST_DOUBT = 0.03  # of a gain
_WIDEST = 3.0  # factor on a gain

Gains = Mapping[int, Array]  # `DRAWS` plausible ones, by input


def static_gains(likelihood: Likelihood, leader: Hypothesis, rng: np.random.Generator) -> Gains:
    """There are none if the plant has no static gain, or the log is too short or too sparse."""
    data = likelihood.data
    columns = likelihood.free_gains(leader)
    if not columns or any(p.integrates or p.unstable or not p.linear for p in leader.paths):
        return {}
    rows = data.measured.copy()
    for start in data.bounds[leader.resting : -1]:  # the chains start at rest, and take a while
        rows[start : start + data.span // 8] = False
    size = _LAGS * (len(data.inputs) + 1)
    if rows.sum() < 5 * size or data.measured.mean() < 0.9:
        return {}
    chains = [
        _chain(likelihood, inputs, 0.7 * path.dead_time * path.acts)
        for inputs, path in zip(data.inputs, leader.paths, strict=True)
    ]
    table = np.vstack([*chains, _chain(likelihood, data.output, 0.0), data.output])[:, rows].T
    floor = 1e-7 * np.eye(size + 1)  # keeps a log without noise solvable
    triangle = np.asarray(np.linalg.qr(np.vstack([table - table.mean(axis=0), floor]), "r"))
    deviation = abs(triangle[-1, -1]) * np.sqrt(_TEMPERATURE / (len(table) - size))
    surprises = deviation * rng.standard_normal((size, DRAWS))
    weights = np.linalg.solve(triangle[:-1, :-1], triangle[:-1, -1:] + surprises)
    sums = weights.reshape(-1, _LAGS, DRAWS).sum(axis=1)
    doubt = 1 + _LEAST_DOUBT / 3 * rng.standard_normal(DRAWS)
    return {column: doubt * sums[column] / (1 - sums[-1]) for column in columns}


def _chain(likelihood: Likelihood, values: Array, dead_time: float) -> Array:
    """The values behind each of a series of ever slower lags."""
    stages: list[Array] = []
    for lag in np.geomspace(0.3, _LONGEST_LAG * likelihood.data.span, _LAGS).tolist():
        shape = Path("lag", 1.0, lag, dead_time=0.0 if stages else dead_time)
        values = filtered(likelihood, values, shape)
        stages.append(values)
    return np.array(stages)


def shortfall(paths: Sequence[Path], gains: Gains, doubt: float) -> float:
    """How far the paths' gains lie outside the plausible ones, as a share of the largest of those.

    `doubt` is the share of the plausible gains that is disregarded at each end.
    """
    largest = max((abs(float(np.median(own))) for own in gains.values()), default=1.0)
    misses = [0.0]
    for column, plausible in gains.items():
        low, high = np.quantile(plausible, [doubt, 1 - doubt]).tolist()
        misses += [low - paths[column].gain, paths[column].gain - high]
    return max(misses) / largest


def widened(draws: Sequence[Sequence[Path]], gains: Gains) -> list[tuple[Path, ...]]:
    """The draws, of which every second one has about the `static_gains`."""
    changed = [list(paths) for paths in draws]
    for column, plausible in gains.items():
        centre = float(np.median(plausible))
        fitted = float(np.median([paths[column].gain for paths in draws]))
        # Where the regression is merely vague, the structure still counts for something.
        reach = max(abs(centre - fitted) / 2, _LEAST_DOUBT * abs(fitted))
        near = plausible.clip(centre - reach, centre + reach).tolist()
        for paths, gain in zip(changed[::2], near, strict=False):
            paths[column] = _with_gain(paths[column], gain)
    return [tuple(paths) for paths in changed]


def _with_gain(path: Path, gain: float) -> Path:
    """What a lag misses is a slow tail, so the start of its response stays."""
    if not path.gain or path.integrates or path.unstable:
        return path
    factor = min(max(gain / path.gain, 1 / _WIDEST), _WIDEST)
    path = replace(path, gain=factor * path.gain)
    if "damping" in path.names:
        return path
    slowest = "second_lag" if path.order == 2 and path.second_lag > path.lag else "lag"
    return path.changed({slowest: factor * path.slowest_lag})

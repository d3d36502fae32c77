"""Where a model comes to rest: the points at which every predictor returns its own target."""

import numpy as np

from engine.arrays import Array, Mask
from engine.dynamics.linearization import estimate, linearize, slopes
from engine.errors import Problem
from engine.model import Model

_STARTS = 17
_SETTLED, _SAME, _FAR = 1e-11, 1e-4, 1e3  # scaled


def steady_state(model: Model, drivers: Array) -> Array:
    """All channels at rest under held `drivers`; stable and in the training range if possible."""
    held = model.scaling.centre.copy()
    held[model.drivers] = drivers
    found = equilibria(model, held, model.targets)
    if not len(found):
        where = ", ".join(f"{model.channels[c].name} = {held[c]:.4g}" for c in model.drivers)
        raise Problem(
            f"The model has no equilibrium at {where}: held there, it keeps moving. "
            "A plant that integrates rests at only one input."
        )
    return np.asarray(found[0])


def equilibria(model: Model, held: Array, free: list[int]) -> Array:
    """(count, channels): every equilibrium found by moving the `free` columns of `held`.

    There must be as many free columns as targets. The most plausible equilibrium comes first: in
    the training range, then stable, then nearest to `held`.
    """
    scaling = model.scaling
    spaced = np.linspace(-0.1, 1.1, _STARTS)[:, None].repeat(len(free), axis=1)
    scattered = np.random.default_rng(0).uniform(size=(_STARTS * (len(free) - 1), len(free)))
    shares = np.vstack([spaced, scattered])
    starts = np.tile(held, (len(shares), 1))
    starts[:, free] = scaling.low[free] + shares * (scaling.high - scaling.low)[free]
    distinct: list[Array] = []
    for root in _newton(model, scaling.apply(starts), free):
        if all(abs(root - other).max() > _SAME for other in distinct):
            distinct.append(root)
    found = np.tile(held, (len(distinct), 1))
    found[:, free] = scaling.undo(np.reshape(distinct, found.shape))[:, free]
    if len(found) < 2:
        return found
    return np.array(sorted(found, key=lambda point: _implausibility(model, point, held)))


def in_range(model: Model, points: Array, margin: float = 0.0) -> Mask:
    """For each value, whether the training range, widened by `margin` of itself, holds it."""
    low, high = model.scaling.low, model.scaling.high
    return np.asarray(abs(points - (low + high) / 2) <= (0.5 + margin + 1e-9) * (high - low))


def _implausibility(model: Model, point: Array, held: Array) -> tuple[bool, bool, float]:
    stable = linearize(model, point, model.drivers[0], model.targets[0]).stable
    near = in_range(model, point, 0.1)[point != held].all()
    return not near, not stable, float(abs((point - held) / model.scaling.spread).max())


def _newton(model: Model, points: Array, free: list[int]) -> Array:
    """The roots reached from scaled starting points, each within a trust region of its own."""

    def drift(rows: Array) -> Array:
        return np.column_stack(
            [
                estimate(p, rows[:, [column for column, _ in p.terms]]) - rows[:, p.target]
                for p in model.predictors
            ]
        )

    errors, radii = drift(points), np.full(len(points), 0.25)
    for _ in range(40):
        sizes = np.linalg.norm(errors, axis=1)
        going = np.flatnonzero((sizes > _SETTLED) & (radii > 1e-9) & (radii < _FAR))
        if not len(going):
            break
        jacobians = np.nan_to_num(slopes(drift, points[going], free)).transpose(0, 2, 1)
        steps = -(np.linalg.pinv(jacobians) @ errors[going, :, None])[:, :, 0]
        wanted = np.maximum(abs(steps).max(axis=1), 1e-300)
        taken = np.minimum(wanted, radii[going])
        trials = points[going]
        trials[:, free] += steps * (taken / wanted)[:, None]
        trial_errors = drift(trials)
        better = np.linalg.norm(trial_errors, axis=1) < sizes[going]
        points[going[better]], errors[going[better]] = trials[better], trial_errors[better]
        radii[going] = np.where(better, np.maximum(radii[going], 2 * taken), taken / 4)
    return np.asarray(points[np.linalg.norm(errors, axis=1) <= _SETTLED])

"""Levenberg-Marquardt on simulation error, with a prior that keeps the experts alike.

The cost is the logarithm of the error plus the prior, so the prior fades as the fit gets exact and
needs no tuning to the noise level.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from engine.base.arrays import Array
from engine.training.refine.narx import EXPERT, Narx
from engine.training.refine.runs import NO_RESTART
from engine.training.refine.simulation import DIVERGED, Simulation
from engine.training.solvers.levenberg import has_stalled, levenberg_marquardt
from engine.training.solvers.overfitting import BLOCKS, complexity_penalty, effective_samples

_MANY_WEIGHTS = 60  # from here on, most of a step's time goes to multiplying the sensitivities
_ROUGH_FIT = 0.01  # a closer fit is too ill-conditioned for single precision
_EXACT_FIT = 0.003  # only so close a fit lies in a valley narrow enough to repay bending the steps


def descend(
    simulation: Simulation,
    weights: Array,
    horizon: int,
    regularisation: float,
    tolerances: Iterable[float],
) -> Iterator[Array]:
    """Yield ever better weights, at most once for each of the `tolerances`.

    It ends at a step that, with the two before it, gains less than its tolerance.
    """
    errors = simulation.errors(weights, horizon)
    prior = simulation.prior
    if not np.abs(errors).max() < DIVERGED:
        return
    sizes = prior.sizes
    strength = regularisation / effective_samples(errors)
    spread = float(errors.std())
    sums: Array = np.empty(0)
    rough = len(weights) > _MANY_WEIGHTS and spread > _ROUGH_FIT
    exact = spread < _EXACT_FIT and simulation.error(weights, NO_RESTART) < _EXACT_FIT

    def cost(scaled: Array) -> float:
        error = simulation.error(scaled * sizes, horizon)
        return 2 * math.log(error) + strength * prior.cost(scaled) if error < math.inf else error

    def linearize(scaled: Array) -> tuple[Array, Array]:
        nonlocal sums
        (sums,) = simulation.normal_equations(scaled * sizes, horizon, rough=rough)
        return prior.added(sums, scaled, strength)

    def unforeseen(scaled: Array, step: Array) -> Array:
        after = simulation.descent_after(scaled * sizes, step * sizes, horizon)
        foreseen = sums[-1, :-1] - sums[:-1, :-1] @ (step * sizes)
        return np.asarray((after - foreseen) * sizes / (sums[-1, -1] + 1e-24))

    bend = unforeseen if exact else None
    costs = []
    steps = levenberg_marquardt(weights / sizes, linearize, cost, 1e-3, bend)
    for tolerance, step in zip(tolerances, steps, strict=False):
        yield step.weights * sizes
        costs.append(step.cost)
        if has_stalled(costs, tolerance):
            return


def complexity(
    simulation: Simulation, weights: Array, horizon: int, regularisation: float
) -> float:
    """The `complexity_penalty` of weights that were trained on this horizon."""
    prior = simulation.prior
    scaled = weights / prior.sizes
    sizes = np.append(prior.sizes, 1)

    def relative_sums(steps: int) -> Array:
        sums = simulation.normal_equations(weights, steps, BLOCKS)
        return np.asarray(sums * np.outer(sizes, sizes) / (sums[:, -1, -1].sum() + 1e-24))

    no_data = np.diag(np.append(np.zeros(len(weights)), 1))
    strength = regularisation / effective_samples(simulation.errors(weights, horizon))
    curvature, _ = prior.added(no_data, scaled, strength)
    prior_cost = prior.cost(scaled) - prior.cost(np.zeros_like(scaled))
    samples = effective_samples(simulation.errors(weights, NO_RESTART))
    with np.errstate(all="ignore"):
        trained = relative_sums(horizon)
        scored = relative_sums(NO_RESTART)
        return complexity_penalty(trained, scored, curvature, prior_cost, samples)


def with_leverage(simulation: Simulation, horizon: int) -> tuple[Narx, ...]:
    """The models, knowing how much their dynamics amplify a change in an expert."""
    while horizon > 1 and simulation.error(simulation.weights, horizon) > 3:
        horizon //= 2  # a run that diverges would amplify without bound
    curvature = simulation.normal_equations(simulation.weights, horizon)[0].diagonal()[:-1]
    narxes = []
    for narx, effects in zip(simulation.narxes, simulation.with_weights(curvature), strict=True):
        squares = effects.weights[:, EXPERT].sum(axis=0)
        squares = squares[np.isfinite(squares) & (squares > 1e-12)]
        leverage = np.exp(np.log(squares).mean() / 2) if len(squares) else 1.0
        narxes.append(replace(narx, leverage=float(leverage)))
    return tuple(narxes)

"""Levenberg-Marquardt on simulation error, with a prior that keeps the experts alike.

The cost is the logarithm of the error plus the prior, so the prior fades as the fit gets exact and
needs no tuning to the noise level. Its tails are heavy: it removes what is not needed, yet lets a
gate become as sharp as dry friction.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Array
from engine.fitting.levenberg import levenberg_marquardt
from engine.refine.draft import EXPERT, GATE, Draft
from engine.refine.simulation import Simulation

_TAIL = 2.0  # degrees of freedom of the prior's Student distribution
_GATE_SIZE = 1  # typical weights, on standardised features
_EXPERT_SIZE = 0.7  # in spreads of the simulated target
_COMMON_SIZE = 5.0  # what a member's experts share, relative to how they differ


class Prior:
    """Groups the weights that one member's units give to one feature."""

    def __init__(self, drafts: Sequence[Draft]) -> None:
        labels, sizes = [], []
        for head, draft in enumerate(drafts):
            unit, kind, feature = np.nonzero(draft.free)
            member = np.repeat(np.arange(len(draft.members)), draft.members)[unit]
            labels.append(
                ((member * 2 + kind) * draft.free.shape[2] + feature) * len(drafts) + head
            )
            sizes.append(np.where(kind == GATE, _GATE_SIZE, _EXPERT_SIZE / draft.leverage))
        self.sizes = np.concatenate(sizes)
        self._group = np.unique(np.concatenate(labels), return_inverse=True)[1]
        self._counts = np.bincount(self._group)
        self._together = (self._group[:, None] == self._group) / self._counts[self._group]

    def _split(self, weights: Array) -> tuple[Array, Array]:
        """Each group's squared mean and scatter, widened by the tail. Weights are over `sizes`."""
        means = np.bincount(self._group, weights) / self._counts
        scatter = np.bincount(self._group, (weights - means[self._group]) ** 2)
        return _TAIL + (means / _COMMON_SIZE) ** 2, _TAIL + scatter.astype(float)

    def cost(self, weights: Array) -> float:
        common, scatter = self._split(weights)
        return float(
            (_TAIL + 1) * np.log(common).sum() + (_TAIL + self._counts - 1) @ np.log(scatter)
        )

    def curvature(self, weights: Array) -> Array:
        """The quadratic form that touches `cost` at these weights and lies above it elsewhere."""
        common, scatter = self._split(weights)
        on_common = ((_TAIL + 1) / (common * self._counts * _COMMON_SIZE**2))[self._group]
        on_scatter = ((_TAIL + self._counts - 1) / scatter)[self._group]
        matrix: Array = self._together * (on_common - on_scatter)
        matrix.flat[:: len(weights) + 1] += on_scatter
        return matrix


def descend(
    simulation: Simulation, weights: Array, horizon: int, regularisation: float, tolerance: float
) -> Iterator[Array]:
    """Yield ever better weights, until three steps together gain less than `tolerance`."""
    if not math.isfinite(simulation.error(weights, horizon)):
        return
    prior = Prior(simulation.drafts)
    sizes, strength = prior.sizes, regularisation / evidence(simulation.errors(weights, horizon))
    both_sizes = np.outer(sizes, sizes)

    def cost(scaled: Array) -> float:
        error = simulation.error(scaled * sizes, horizon)
        return 2 * math.log(error) + strength * prior.cost(scaled) if error < math.inf else error

    def linearize(scaled: Array) -> tuple[Array, Array]:
        (curvature,), (descent,), (square,) = simulation.normal_equations(scaled * sizes, horizon)
        penalty = strength * prior.curvature(scaled)
        with np.errstate(all="ignore"):
            return (
                curvature * both_sizes / square + penalty,
                descent * sizes / square - penalty @ scaled,
            )

    costs = []
    for scaled, reached in levenberg_marquardt(weights / sizes, linearize, cost, 1e-4):
        yield scaled * sizes
        costs.append(reached)
        if len(costs) > 3 and costs[-4] - reached < 2 * tolerance:
            return


def evidence(errors: Array) -> float:
    """How many independent samples the errors are worth. Slow errors repeat themselves."""
    alike = np.vdot(errors[1:], errors[:-1]) / (np.vdot(errors, errors) + 1e-300)
    alike = min(max(float(alike), 0), 0.999)
    return errors.size * math.sqrt((1 - alike) / (1 + alike))


def with_leverage(simulation: Simulation, horizon: int) -> tuple[Draft, ...]:
    """The drafts, knowing how much their dynamics amplify a change in an expert."""
    while horizon > 1 and simulation.error(simulation.weights, horizon) > 3:
        horizon //= 2  # a run that diverges would amplify without bound
    curvature = np.diag(simulation.normal_equations(simulation.weights, horizon)[0][0])
    drafts = []
    for draft, effects in zip(simulation.drafts, simulation.with_weights(curvature), strict=True):
        squares = effects.weights[:, EXPERT].sum(axis=0)
        squares = squares[np.isfinite(squares) & (squares > 1e-12)]
        leverage = np.exp(np.log(squares).mean() / 2) if len(squares) else 1.0
        drafts.append(replace(draft, leverage=float(leverage)))
    return tuple(drafts)

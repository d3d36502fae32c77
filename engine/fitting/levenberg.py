"""Levenberg-Marquardt on normal equations that the caller accumulates."""

from collections.abc import Callable, Iterator

import numpy as np

from engine.arrays import Array


def levenberg_marquardt(
    weights: Array,
    linearize: Callable[[Array], tuple[Array, Array]],
    cost: Callable[[Array], float],
    damping: float = 1e-2,
) -> Iterator[tuple[Array, float]]:
    """Yield the weights and cost after each step that lowers it, until none does.

    `linearize` returns JᵀJ and Jᵀe, with e the errors and J the estimates' derivatives.
    `damping` is relative to the mean curvature.
    """
    current = cost(weights)
    while True:
        curvature, descent = linearize(weights)
        if not np.isfinite(curvature).all():  # the derivatives of an unstable simulation
            return
        scale = np.eye(len(weights)) * (np.trace(curvature) / len(weights) + 1e-30)
        while True:
            trial = weights + np.linalg.solve(curvature + damping * scale, descent)
            if (reached := cost(trial)) < current:
                break
            damping *= 5
            if damping > 1e6:
                return
        weights, current, damping = trial, reached, max(damping / 5, 1e-12)
        yield weights, current

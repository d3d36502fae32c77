import numpy as np
import pytest

from engine.training.solvers.levenberg import levenberg_marquardt


def errors(weights):
    """Rosenbrock's valley, made narrow."""
    return np.array([1000 * (weights[1] - weights[0] ** 2), 1 - weights[0]])


def slopes(weights):
    return np.array([[2000 * weights[0], -1000], [1, 0]])


def descent(unforeseen=None):
    def linearize(weights):
        return slopes(weights).T @ slopes(weights), slopes(weights).T @ errors(weights)

    def cost(weights):
        return errors(weights) @ errors(weights)

    return list(levenberg_marquardt(np.array([-1.2, 1]), linearize, cost, 1e-3, unforeseen))


def test_bent_steps_follow_a_curved_valley_faster():
    def unforeseen(weights, step):
        foreseen = errors(weights) - slopes(weights) @ step
        return slopes(weights).T @ (errors(weights + step) - foreseen)

    straight, bent = descent(), descent(unforeseen)
    for steps in (straight, bent):
        assert steps[-1][0] == pytest.approx([1, 1])
        assert (np.diff([step.cost for step in steps]) < 0).all()
    assert len(bent) < len(straight) / 2

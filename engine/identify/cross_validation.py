"""The free-run error that a trained draft would have on data that it had not seen."""

import math

import numpy as np

from engine.arrays import Array
from engine.refine.descent import Prior, evidence
from engine.refine.runs import FREE_RUN
from engine.refine.simulation import Simulation

BLOCKS = 6
STARTS = (3.3, 9.7)  # not whole, so that they fall between those of training


def restarted_error(simulation: Simulation, weights: Array) -> float:
    """Over free runs from many starts: a model can learn the noise in the starts it trained on."""
    rows = len(simulation.runs)
    horizons = [FREE_RUN, *(int(rows / starts) + 1 for starts in STARTS)]
    return math.hypot(*(simulation.error(weights, h) for h in horizons)) / math.sqrt(len(horizons))


def optimism(simulation: Simulation, weights: Array, horizon: int, regularisation: float) -> float:
    """How much the mean square error rises on blocks of the data that training leaves out.

    Each block is left out in turn, by one Gauss-Newton step instead of a new training.
    """
    prior, errors = Prior(simulation.drafts), simulation.errors(weights, horizon)
    curvatures, descents, squares = simulation.normal_equations(weights, horizon, BLOCKS)
    with np.errstate(all="ignore"):
        penalty = prior.curvature(weights / prior.sizes) / np.outer(prior.sizes, prior.sizes)
        whole = curvatures.sum(axis=0) + penalty * squares.sum() * regularisation / evidence(errors)
        whole.flat[:: len(weights) + 1] *= 1 + 1e-10
        whole.flat[:: len(weights) + 1] += 1e-100
        if not np.isfinite(whole).all():
            return math.inf
        steps = np.linalg.solve(whole - curvatures, -descents[..., None])
        if horizon != FREE_RUN:
            curvatures, descents, _ = simulation.normal_equations(weights, FREE_RUN, BLOCKS)
        rise = float(np.vdot(steps, curvatures @ steps - 2 * descents[..., None]))
    return max(rise, 0) if math.isfinite(rise) else math.inf

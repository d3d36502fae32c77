"""The same model in other states. The prior and any limits depend on that choice."""

from dataclasses import replace

import numpy as np

from engine.base.arrays import Array
from engine.models.state_space.network import StateNetwork
from engine.training.state_space.free_run import FreeRun
from engine.training.state_space.subspace import FULL_ORDER, PRESENT

BOUND = 4.0  # on the states, in half ranges of the training data
_MOST_ENERGY = 500


def standardised(run: FreeRun) -> StateNetwork:
    """With states of zero mean and unit variance.

    If it has regions, its states are limited, at most far outside their range.
    """
    count = run.network.states
    states = run.z[:, :count]
    centre = states.mean(axis=0)
    spread = states.std(axis=0) + 1e-9
    network = _transformed(run, np.diag(1 / spread))
    limits = run.network.limits.copy()
    if network.gates:
        ends = np.array([states.min(axis=0), states.max(axis=0)])
        far = ends.mean(axis=0) + BOUND * (ends - ends.mean(axis=0))
        limits[:count] = ((limits[:count].T.clip(*far) - centre) / spread).T
    return replace(network, limits=limits)


def whitened(run: FreeRun) -> StateNetwork:
    """A linear model with uncorrelated states, from the slowest to the fastest."""
    if run.network.states > FULL_ORDER:  # that would fill its block diagonal
        return run.network
    to_white = _whitening(run)
    _, directions = np.linalg.eigh(energy(_transformed(run, to_white)))
    return _transformed(run, directions[:, ::-1].T @ to_white)


def can_anchor(run: FreeRun) -> bool:
    """Whether a linear model's outputs could be among its states: little acts on them at once."""
    states = run.network.states
    outputs = run.network.linear[states:]
    at_once = run.z[:, states:] @ outputs[:, states:].T
    return len(outputs) <= states <= FULL_ORDER and bool(at_once.std(axis=0).max() < 0.25)


def anchored(run: FreeRun, stops: Array) -> StateNetwork:
    """A linear model whose first states are its outputs, and are held between their `stops`.

    A plant that is pushed against a stop does not move on behind it.
    """
    to_white = _whitening(run)
    count = run.network.states
    outputs = _transformed(run, to_white).linear[count:, :count]
    unseen = np.linalg.svd(outputs)[2][len(outputs) :]
    network = _transformed(run, np.vstack([outputs, unseen]) @ to_white)
    limits = network.limits.copy()
    limits[: len(stops)] = stops - network.linear[count:, [-1]]
    return replace(network, limits=limits)


def energy(network: StateNetwork) -> Array:
    """The sum of (A^k)ᵀ A^k at the mean state: how long a change in the states lasts."""
    _, (jacobian,) = network.linearized(np.zeros((1, network.width - 1)))
    dynamics = jacobian[: network.states, : network.states]
    radius = abs(np.linalg.eigvals(dynamics)).max()
    power = dynamics * min(1.0, (1 - 1 / _MOST_ENERGY) / max(radius, 1e-9))
    total = np.eye(network.states)
    for _ in range(10):  # each doubles the number of terms
        total = total + power.T @ total @ power
        power = power @ power
    return total


def leverage(network: StateNetwork) -> Array:
    """For each result, about how far a change in its row is amplified: most for a slow state."""
    lasting = np.minimum(energy(network).diagonal(), _MOST_ENERGY)
    return np.append(lasting, np.ones(len(network.linear) - network.states))


def _whitening(run: FreeRun) -> Array:
    states = run.z[:, : run.network.states]
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(states.T)))
    return np.asarray((directions / np.sqrt(variances + 1e-6 * variances[-1] + 1e-18)).T)


def _transformed(run: FreeRun, to_new: Array) -> StateNetwork:
    """The new states are `to_new` times the old ones less their mean. The limits are left."""
    network = run.network
    count = network.states
    centre = run.z[:, :count].mean(axis=0)
    old_z = np.eye(network.width)
    old_z[:count, :count] = np.linalg.inv(to_new)
    old_z[:count, -1] = centre
    new_results = np.eye(len(network.linear))
    new_results[:count, :count] = to_new
    linear = new_results @ network.linear @ old_z
    linear[:count, -1] -= to_new @ centre
    linear[linear[:, -1] == 0, -1] = PRESENT
    gates = tuple(gate.rewired(old_z, new_results) for gate in network.gates)
    return replace(network, linear=linear, gates=gates)

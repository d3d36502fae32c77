"""Ways to make a network a little richer, while it still computes nearly the same."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from engine.base.arrays import Array, Mask, thinned, with_ones
from engine.models.lagged.forms.gated import nearest_gate
from engine.models.state_space.network import Gate, StateNetwork
from engine.training.quantizers.training import place_prototypes
from engine.training.refine.softening import softened
from engine.training.state_space.coordinates import leverage
from engine.training.state_space.free_run import FreeRun
from engine.training.state_space.subspace import FULL_ORDER, PRESENT

_PROTOTYPES = 12
_ROWS = 1000  # enough to place a few regions
_SMALL = 0.01  # of a new expert's weights: enough for the gate to get a gradient


def with_regions(
    network: StateNetwork, z: Array, sees: Mask, regions: int, rank: int, rng: Generator
) -> StateNetwork:
    """One more gate, on the columns of z that it `sees`. At full rank, its experts are free."""
    scores = _placed(z[:, :-1], sees[:-1], regions, rng)
    experts = _SMALL * rng.normal(size=(rank, regions, network.width))
    free = rank == len(network.linear)
    coupling = np.diag(1 / leverage(network)) if free else _coupling(network, rank, rng)
    gate = Gate(np.empty((0, network.width)), scores, experts, coupling)
    return replace(network, gates=(*network.gates, gate))


def with_switches(
    network: StateNetwork, z: Array, sees: Mask, count: int, rng: Generator
) -> StateNetwork:
    """More gates of two regions, each for one effect. The first region adds nothing.

    Each boundary passes through a prototype of a self-organizing map, and faces another.
    """
    points = z[thinned(len(z), _ROWS)]
    seed = int(rng.integers(1 << 31))
    everything = np.ones(network.width - 1, bool)
    prototypes = with_ones(place_prototypes(points[:, :-1], everything, _PROTOTYPES, seed))
    gates = []
    for coupling in _coupling(network, count, rng).T:
        first, second = rng.choice(prototypes, 2, replace=False)
        normal = sees * (_direction(network, first - second, rng) + PRESENT)
        normal /= np.std(points @ normal) + 1e-9
        normal[-1] -= normal @ first
        if rng.random() < 0.5 and network.states <= FULL_ORDER:
            projection, score = np.empty((0, network.width)), normal
        else:  # a static curve, whose expert sees no more than its gate does
            projection, score = normal[None], np.array([1.0, 0.0])
        scores = np.outer([0, 1], score)
        experts = np.outer([0, 1], _SMALL * rng.normal(size=len(score)))
        gates.append(Gate(projection, scores, experts[None], coupling[:, None]))
    return replace(network, gates=(*network.gates, *gates))


def with_curve(
    network: StateNetwork, z: Array, sees: Mask, regions: int, rng: Generator
) -> StateNetwork:
    """One more gate, whose regions lie along one direction of z: a static nonlinearity."""
    projection = sees * (_direction(network, rng.normal(size=network.width), rng) + PRESENT)
    projection /= np.std(z @ projection) + 1e-9
    projection[-1] -= np.mean(z @ projection) + PRESENT
    scores = _placed((z @ projection)[:, None], np.ones(1, bool), regions, rng)
    experts = _SMALL * rng.normal(size=(1, regions, 2))
    gate = Gate(projection[None], scores, experts, _coupling(network, 1, rng))
    return replace(network, gates=(*network.gates, gate))


def _direction(network: StateNetwork, otherwise: Array, rng: Generator) -> Array:
    """Often an input, an output or its rate, as with a valve's curve or dry friction."""
    states = network.states
    outputs = network.linear[states:]
    rates = outputs[:, :states] @ (network.linear[:states] - np.eye(states, network.width))
    inputs = np.eye(network.width)[states:-1]
    if rng.random() < 0.4:
        sign = rng.choice([-1, 1])
        return np.asarray(sign * rng.choice((inputs, outputs, rates)[rng.integers(3)]))
    return otherwise


def subdued(network: StateNetwork, first: int, before: FreeRun) -> StateNetwork:
    """With the experts of its gates from `first` on so small that they hardly disturb a run."""
    bar = 1.5 * np.mean(before.errors**2)
    for _ in range(4):
        if np.mean(replace(before, network=network).errors ** 2) < bar:
            break
        weaker = [replace(gate, experts=gate.experts / 6) for gate in network.gates[first:]]
        network = replace(network, gates=(*network.gates[:first], *weaker))
    return network


def with_split(
    network: StateNetwork, z: Array, errors: Array, index: int, rng: Generator
) -> StateNetwork:
    """One region of gate `index` is cut in two, where the `errors` are large."""
    gate = network.gates[index]
    shares = gate.shares(z)
    blame = (shares + 1e-30) * (errors[:, None] ** 2 + 1e-30)
    region = rng.choice(len(gate.scores), p=blame.sum(axis=0) / blame.sum())
    direction = rng.normal(size=gate.scores.shape[1]) * (abs(gate.scores).max(axis=0) + 0.1)
    direction *= gate.scores.any(axis=0)
    along = z @ (direction @ gate.view)
    middle = np.average(along, weights=blame[:, region])
    spread = np.sqrt(np.average((along - middle) ** 2, weights=shares[:, region] + 1e-30))
    direction[-1] -= middle
    direction *= 0.8 / max(spread, 1e-3)
    kept = [*range(len(gate.scores)), region]
    scores = gate.scores[kept]
    scores[[region, -1]] += [direction, -direction]
    scores[[region, -1], -1] -= 1
    gates = list(network.gates)
    gates[index] = replace(gate, scores=scores, experts=gate.experts[:, kept] + PRESENT)
    return replace(network, gates=tuple(gates))


def with_state(
    network: StateNetwork, z: Array, time_constant: float, rng: Generator
) -> StateNetwork:
    """One more state, which lags behind a random mix of z and does not act on anything yet."""
    count = network.states
    old_z = np.delete(np.eye(network.width + 1), count, axis=0)
    new_results = np.delete(np.eye(len(network.linear) + 1), count, axis=1)
    linear = new_results @ network.linear @ old_z
    mix = rng.normal(size=network.width)
    if count >= FULL_ORDER:
        mix[:count] = 0
    mix[-1] = -np.mean(z[:, :-1] @ mix[:-1])
    linear[count] = mix @ old_z / (np.std(z @ mix) + 1e-9) / time_constant
    linear[count, count] = 1 - 1 / time_constant + PRESENT
    acts_on = slice(count + 1 if count >= FULL_ORDER else 0, None)
    linear[acts_on, count] += PRESENT
    unused = PRESENT * np.eye(network.width + 1)[count]
    gates = []
    for old in network.gates:
        gate = old.rewired(old_z, new_results)
        if len(gate.projection):
            gate = replace(gate, projection=gate.projection + unused)
        else:
            scores = gate.scores + unused * gate.scores.any(axis=1, keepdims=True)
            experts = gate.experts + unused * gate.experts.any(axis=2, keepdims=True)
            gate = replace(gate, scores=scores, experts=experts)
        coupling = gate.coupling.copy()
        coupling[count] = PRESENT
        gates.append(replace(gate, coupling=coupling))
    limits = np.insert(network.limits, count, [-np.inf, np.inf], axis=0)
    return StateNetwork(count + 1, linear, tuple(gates), limits)


def _placed(points: Array, sees: Mask, regions: int, rng: Generator) -> Array:
    """The scores of a soft gate whose regions a self-organizing map places among the points."""
    points = points[thinned(len(points), _ROWS)]
    scores = nearest_gate(place_prototypes(points, sees, regions, int(rng.integers(1 << 31))), sees)
    soft = softened(scores - scores.mean(axis=0), points, 1.0)
    return np.asarray(soft + PRESENT * np.append(sees, True))


def _coupling(network: StateNetwork, rank: int, rng: Generator) -> Array:
    size = len(network.linear)
    directions = rng.normal(size=(size, rank)) / np.sqrt(size)
    return np.asarray(directions / leverage(network)[:, None])

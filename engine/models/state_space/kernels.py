"""Compiled simulation, slopes and state estimation of a state-space network.

All values of one step lie in one vector of `nodes`: z = [x, u, 1], each gate's projections, scores
and experts, the gates' blends, and last the results [next x, y]. `StateNetwork.wiring` lays it out.
"""

import math

import numpy as np
from numpy.typing import NDArray

from engine.base.arrays import Array, Indices
from engine.base.compiled import kernel, short_loop_kernel

# Unsigned indices spare the compiled loops their checks for counting from the end.
Unsigned = NDArray[np.uint64]
# Where each node's weights begin; each weight's source node; the gates; the results' limits; and
# the number of states, the length of z, and the first blend. A row of the gates holds its first
# projection, first score, regions, rank and first blend.
Wiring = tuple[Unsigned, Unsigned, Unsigned, Array, tuple[int, int, int]]
Signals = tuple[Array, Array]  # the inputs and the measured outputs
# Where each segment of the signals begins, and the last ends; each one's first state; and its gains
# (starting samples, results, results), with which each output in turn, last first, corrects the
# results before it. The run is free once the gains end.
Starts = tuple[Indices, Array, Array]

SETTLING_STEPS = 50
SETTLING_RIDGE = 1e-6
SETTLING_PULL = 0.2
_LEAST_SCORE = -30.0  # smaller shares would decay into denormal numbers, which are very slow
_ONE = np.uint64(1)


@short_loop_kernel
def evaluate(wiring: Wiring, weights: Array, nodes: Array) -> None:
    """Compute all nodes from z. A gate's scores are replaced by its regions' shares."""
    starts, sources, gates, limits, (_, width, first_blend) = wiring
    for node in range(np.uint64(width), np.uint64(first_blend)):
        total = 0.0
        k = starts[node]
        while k < starts[node + _ONE]:
            total += weights[k] * nodes[sources[k]]
            k += _ONE
        nodes[node] = total
    for gate in range(len(gates)):
        first = gates[gate, 1]
        regions = gates[gate, 2]
        if regions == 2:  # the usual case, in far fewer steps
            lead = min(max(nodes[first] - nodes[first + _ONE], _LEAST_SCORE), -_LEAST_SCORE)
            nodes[first + _ONE] = 1 / (1 + math.exp(lead))
            nodes[first] = 1 - nodes[first + _ONE]
        else:
            top = -math.inf
            for node in range(first, first + regions):
                top = max(top, nodes[node])
            total = 0.0
            for node in range(first, first + regions):
                gap = max(nodes[node] - top, _LEAST_SCORE)
                nodes[node] = math.exp(gap) if gap < 0 else 1.0
                total += nodes[node]
            for node in range(first, first + regions):
                nodes[node] /= total
        for channel in range(gates[gate, 3]):
            total = 0.0
            for node in range(first, first + regions):
                total += nodes[node] * nodes[node + (channel + _ONE) * regions]
            nodes[gates[gate, 4] + channel] = total
    first = np.uint64(len(nodes) - len(limits))
    for row in range(np.uint64(len(limits))):
        total = 0.0
        k = starts[first + row]
        while k < starts[first + row + _ONE]:
            total += weights[k] * nodes[sources[k]]
            k += _ONE
        nodes[first + row] = min(max(total, limits[row, 0]), limits[row, 1])


@short_loop_kernel
def differentiate(wiring: Wiring, weights: Array, nodes: Array, slopes: Array) -> None:
    """After `evaluate`, give the blends' and results' rows of `slopes` their slopes along z."""
    starts, sources, gates, limits, (_, width, _) = wiring
    for gate in range(len(gates)):
        first = gates[gate, 1]
        regions = gates[gate, 2]
        for channel in range(gates[gate, 3]):
            blend = gates[gate, 4] + channel
            experts = (channel + _ONE) * regions
            for node in range(width):
                slopes[blend, node] = 0.0
            for node in range(gates[gate, 0], first):
                slopes[blend, node] = 0.0
            for node in range(first, first + regions):
                slopes[blend, node] = nodes[node] * (nodes[node + experts] - nodes[blend])
                slopes[blend, node + experts] = nodes[node]
            for begin, end in (
                (first + experts, first + experts + regions),
                (first, first + regions),
                (gates[gate, 0], first),
            ):
                for node in range(begin, end):
                    effect = slopes[blend, node]
                    k = starts[node]
                    while k < starts[node + _ONE]:
                        slopes[blend, sources[k]] += effect * weights[k]
                        k += _ONE
    first = len(nodes) - len(limits)
    for row in range(len(limits)):
        result = first + row
        for node in range(width):
            slopes[result, node] = 0.0
        if limits[row, 0] < nodes[result] < limits[row, 1]:
            for k in range(starts[result], starts[result + 1]):
                if sources[k] < width:
                    slopes[result, sources[k]] += weights[k]
                else:
                    for node in range(width):
                        slopes[result, node] += weights[k] * slopes[sources[k], node]


@short_loop_kernel
def simulate(
    wiring: Wiring, weights: Array, starts: Starts, signals: Signals, record: Array
) -> None:
    """Fill each row of `record` with the last nodes of a step, as many as it has room for."""
    inputs, outputs = signals
    edges, first_states, gains = starts
    states = first_states.shape[1]
    size = len(wiring[3])
    nodes = np.ones(len(wiring[0]) - 1)
    first = np.uint64(len(nodes) - size)
    results = nodes[first:]
    kept = np.uint64(record.shape[1])
    skipped = np.uint64(len(nodes)) - kept
    for segment in range(len(first_states)):
        results[:states] = first_states[segment]
        for t in range(edges[segment], edges[segment + 1]):
            for i in range(np.uint64(states)):
                nodes[i] = nodes[first + i]
            for j in range(inputs.shape[1]):
                nodes[states + j] = inputs[t, j]
            evaluate(wiring, weights, nodes)
            age = t - edges[segment]
            if age < gains.shape[1]:
                for row in range(size - 1, states - 1, -1):
                    error = outputs[t, row - states] - results[row]
                    for i in range(row):
                        results[i] += gains[segment, age, row, i] * error
            for node in range(kept):
                record[t, node] = nodes[skipped + node]


@kernel
def settle(wiring: Wiring, weights: Array, importance: Array, point: Array) -> Array:
    """The state that moves least and fits the outputs best at `point`, by damped Gauss-Newton.

    `point` holds the inputs, then the outputs. `importance` weighs each result's error. A pull
    towards the mean state keeps slow states plausible; it fades with the errors.
    """
    states, width, _ = wiring[4]
    nodes = np.ones(len(wiring[0]) - 1)
    slopes = np.zeros((len(nodes), len(nodes)))
    first = len(nodes) - len(importance)
    inputs = width - 1 - states
    system = np.zeros((states, states + 1))
    for node in range(width - 1):
        nodes[node] = 0.0 if node < states else point[node - states]
    for _ in range(SETTLING_STEPS):
        evaluate(wiring, weights, nodes)
        differentiate(wiring, weights, nodes, slopes)
        for i in range(states):
            for j in range(states + 1):
                system[i, j] = 0.0
            slopes[first + i, i] -= 1.0
        pull = 0.0
        for row in range(len(importance)):
            wanted = nodes[row] if row < states else point[inputs + row - states]
            slopes[first + row, states] = wanted - nodes[first + row]
            pull += SETTLING_PULL * importance[row] * slopes[first + row, states] ** 2
            for i in range(states):
                for j in range(states + 1):
                    system[i, j] += (
                        importance[row] * slopes[first + row, i] * slopes[first + row, j]
                    )
        for i in range(states):
            system[i, i] += min(pull, 1.0) + SETTLING_RIDGE
            system[i, states] -= min(pull, 1.0) * nodes[i]
        for row in range(states):
            for i in range(states):
                if i != row:
                    factor = system[i, row] / system[row, row]
                    for j in range(states + 1):
                        system[i, j] -= factor * system[row, j]
        length = 0.0
        for i in range(states):
            length = max(length, abs(system[i, states] / system[i, i]))
        for i in range(states):
            nodes[i] += system[i, states] / system[i, i] / (1.5 + length)
    return nodes[:states].copy()


@kernel
def observe(
    wiring: Wiring,
    weights: Array,
    noise: Array,
    estimate: tuple[Array, Array],
    signals: Signals,
    results: Array,
    gains: Array,
) -> None:
    """Extended Kalman filter: like `simulate`, but each row is corrected by its measured outputs.

    `estimate` is the state and its covariance, which move on to the end of the signals. The `gains`
    are written, as far as they reach. An output that is NaN corrects nothing.
    """
    state, covariance = estimate
    inputs, outputs = signals
    states = len(state)
    size = len(noise)
    nodes = np.ones(len(wiring[0]) - 1)
    slopes = np.zeros((len(nodes), len(nodes)))
    first = len(nodes) - size
    jacobian = np.empty((size, states))
    product = np.empty((size, states))
    joint = np.empty((size, size))
    for t in range(len(inputs)):
        for i in range(states):
            nodes[i] = state[i]
        for j in range(inputs.shape[1]):
            nodes[states + j] = inputs[t, j]
        evaluate(wiring, weights, nodes)
        differentiate(wiring, weights, nodes, slopes)
        for i in range(size):
            results[t, i] = nodes[first + i]
            for j in range(states):
                jacobian[i, j] = slopes[first + i, j]
        np.dot(jacobian, covariance, product)
        np.dot(product, jacobian.T, joint)
        for i in range(size):
            for j in range(size):
                joint[i, j] += noise[i, j]
        for row in range(size - 1, states - 1, -1):
            error = outputs[t, row - states] - results[t, row]
            if not math.isnan(error):
                for i in range(row):
                    gain = joint[row, i] / joint[row, row]
                    results[t, i] += gain * error
                    if t < len(gains):
                        gains[t, row, i] = gain
                    for j in range(i + 1):
                        joint[i, j] -= gain * joint[row, j]
        for i in range(states):
            state[i] = results[t, i]
            for j in range(i + 1):
                covariance[i, j] = joint[i, j]
                covariance[j, i] = joint[i, j]


@kernel
def forecast(
    wiring: Wiring,
    weights: Array,
    inputs: Array,
    corrected: Array,
    queries: tuple[Indices, Array],
    run: tuple[Indices, Array, Array],
    estimates: Array,
) -> None:
    """See `Model.forecast`. `corrected` holds the state and the outputs after each origin.

    `run` carries the simulation from call to call: its origin and row, its nodes, and the outputs
    of the row before.
    """
    origins, positions = queries
    place, nodes, before = run
    states = wiring[4][0]
    first = len(nodes) - corrected.shape[1]
    for query in range(len(origins)):
        row = math.ceil(positions[query])
        if origins[query] != place[0] or row < place[1]:
            place[0] = origins[query]
            place[1] = origins[query]
            for i in range(corrected.shape[1]):
                nodes[first + i] = corrected[origins[query], i]
            for j in range(len(before)):
                before[j] = nodes[first + states + j]
        while place[1] < row:
            place[1] += 1
            for i in range(states):
                nodes[i] = nodes[first + i]
            for j in range(inputs.shape[1]):
                nodes[states + j] = inputs[min(place[1], len(inputs) - 1), j]
            for j in range(len(before)):
                before[j] = nodes[first + states + j]
            evaluate(wiring, weights, nodes)
        for j in range(len(before)):
            latest = nodes[first + states + j]
            estimates[query, j] = latest + (row - positions[query]) * (before[j] - latest)

"""Several networks as one."""

from collections.abc import Sequence

import numpy as np

from engine.models.state_space.network import Gate, StateNetwork


def averaged(networks: Sequence[StateNetwork], shares: Sequence[float]) -> StateNetwork:
    """One network that runs them side by side, and gives a weighted mean of their outputs."""
    if len(networks) == 1:
        return networks[0]
    first = networks[0]
    states = sum(network.states for network in networks)
    z = np.eye(states + first.width - first.states)
    results = np.eye(states + len(first.linear) - first.states)
    linear = np.zeros((len(results), len(z)))
    gates: list[Gate] = []
    limits = []
    start = 0
    for network, share in zip(networks, shares, strict=True):
        member = slice(start, start + network.states)
        old_z = np.vstack([z[member], z[states:]])
        new_results = np.hstack([results[:, member], results[:, states:] * share])
        linear += new_results @ network.linear @ old_z
        gates += [gate.rewired(old_z, new_results) for gate in network.gates]
        limits.append(network.limits[: network.states])
        start = member.stop
    limits.append(first.limits[first.states :])
    return StateNetwork(states, linear, tuple(gates), np.vstack(limits))

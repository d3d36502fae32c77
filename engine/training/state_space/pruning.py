"""Take from a trained network what its fit does not need."""

from dataclasses import replace

import numpy as np

from engine.models.state_space.network import StateNetwork
from engine.training.state_space.free_run import FreeRun

# The shares by which the error may rise without them.
_IDLE_GATES = 0.003
_IDLE_STOP = 0.03


def pruned(run: FreeRun) -> StateNetwork:
    """Without idle gates and stops, and with the other gates in the order of their importance.

    An idle stop may be no more than the data's extreme.
    """
    network = run.network
    bar = _misfit(run) + _IDLE_GATES
    misfits = {}  # without each gate
    for gate in network.gates:
        fewer = replace(network, gates=tuple(own for own in network.gates if own is not gate))
        misfits[gate] = _misfit(replace(run, network=fewer))
        if fewer.gates and misfits[gate] < bar:
            network = fewer
    network = replace(network, gates=tuple(sorted(network.gates, key=lambda gate: -misfits[gate])))
    for side, wide in enumerate((-np.inf, np.inf)):
        if np.isfinite(network.limits[network.states :, side]).any():
            limits = network.limits.copy()
            limits[:, side] = wide
            if _misfit(replace(run, network=replace(network, limits=limits))) < bar + _IDLE_STOP:
                network = replace(network, limits=limits)
    return network


def _misfit(run: FreeRun) -> float:
    squares = np.nan_to_num(np.mean(run.errors**2, axis=0), nan=np.inf)
    return float(np.log(squares + 1e-16).mean() / 2)

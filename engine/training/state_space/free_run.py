"""A network's run through the segments, and the observer that its statistics suggest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engine.base.arrays import Array, Frozen, readonly, with_ones
from engine.models.state_space import kernels
from engine.models.state_space.network import StateNetwork
from engine.models.state_space.observer import Observer
from engine.training.state_space.segments import Segments


@dataclass(frozen=True, eq=False)
class FreeRun(Frozen):
    """Each segment runs free once its starting samples have corrected its state.

    With the first states and the gains held fixed, the run is a smooth function of the weights.
    """

    network: StateNetwork
    data: Segments
    first_states: Array  # (segments, states)
    gains: Array  # (segments, starting samples, results, results): the observer's

    @classmethod
    def of(cls, network: StateNetwork, data: Segments) -> "FreeRun":
        """Runs and observers are found in turn, from a run that starts at a state of zero."""
        size = len(network.linear)
        no_gains = np.zeros((len(data.spans), 0, size, size))
        blind = cls(network, data, np.zeros((len(data.spans), network.states)), no_gains)
        return blind.restarted(data).restarted(data)

    def restarted(self, data: Segments, disturbance: float = 1.0) -> "FreeRun":
        """Through these segments, from the starts that its own `observer` gives."""
        observer = self.observer(disturbance)
        states = np.empty((len(data.spans), self.network.states))
        gains = np.zeros((len(states), max(data.starting), *observer.noise.shape))
        for index, (span, count) in enumerate(zip(data.spans, data.starting, strict=True)):
            signals = data.inputs[span][:count], data.outputs[span][:count]
            states[index], gains[index, :count] = observer.start(self.network, *signals)
        return FreeRun(self.network, data, states, gains)

    def nodes_with(self, weights: Array, count: int) -> Array:
        """(samples, count): the last nodes of each step, if the network had these weights."""
        data = self.data
        nodes = np.empty((len(data), count))
        starts = data.edges, self.first_states, self.gains
        signals = data.inputs, data.outputs
        kernels.simulate(self.network.wiring, readonly(weights), starts, signals, nodes)
        return nodes

    @cached_property
    def results(self) -> Array:
        """(samples, states + outputs)."""
        return self.nodes_with(self.network.weights, len(self.network.linear))

    @cached_property
    def errors(self) -> Array:
        """(scored samples, outputs)."""
        errors = self.data.outputs - self.results[:, self.network.states :]
        return np.asarray(errors.compress(self.data.scored, axis=0))

    @cached_property
    def z(self) -> Array:
        """(scored samples, z)."""
        rows = np.flatnonzero(self.data.scored)
        states = self.results.take(rows - 1, axis=0)[:, : self.network.states]
        return with_ones(np.column_stack([states, self.data.inputs.take(rows, axis=0)]))

    def observer(self, disturbance: float = 1.0) -> Observer:
        """A step's error is taken to be its size times the outputs' relative error, scaled.

        `disturbance` is the scale, on the variance.
        """
        count = self.network.states
        states = self.z[:, :count]
        moves = self.results.compress(self.data.scored, axis=0)[:, :count] - states
        squares = np.einsum("ij,ij->j", self.errors, self.errors) / len(states) + 1e-8
        motion = moves.T @ moves / len(moves) + 1e-12 * np.eye(count)
        noise = np.diag(np.append(np.zeros(count), squares))
        noise[:count, :count] = disturbance * squares.mean() * motion
        importance = 1 / np.append(motion.diagonal() + 1e-8, squares + 1e-4)
        return Observer(states.T @ states / len(states), noise, importance)

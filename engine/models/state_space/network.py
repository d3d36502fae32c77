"""The map from z = [x, u, 1] to [next x, y]: a linear model, plus what each gate's regions add."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.base.arrays import Array, Frozen, Mask, readonly, with_ones
from engine.models.lagged.forms.gated import softmax
from engine.models.state_space import kernels

_MOST_SHOWN = 6  # regions
Place = tuple[slice, np.ndarray]  # the rows and columns of a block of weights


@dataclass(frozen=True, eq=False)
class Gate(Frozen):
    """Adds coupling @ Σ_i share_i (experts[:, i] @ v), with the shares softmax(scores @ v).

    v is [projection @ z, 1], or z itself if the projection has no rows. A gate with one projection
    and a rank of one is a static curve inside the plant, and needs four weights for a region.
    """

    projection: Array  # (directions, z)
    scores: Array  # (regions, v)
    experts: Array  # (rank, regions, v)
    coupling: Array  # (states + outputs, rank)

    @property
    def view(self) -> Array:
        """(v, z): the matrix that turns z into v."""
        identity = np.eye(self.projection.shape[1])
        return np.vstack([self.projection, identity[-1]]) if len(self.projection) else identity

    def shares(self, z: Array) -> Array:
        """(rows, regions)."""
        return softmax(z @ (self.scores @ self.view).T)

    def rewired(self, old_z: Array, new_results: Array) -> "Gate":
        """The same gate, where its z is `old_z` @ z, and its results go through `new_results`."""
        gate = replace(self, projection=self.projection @ old_z)
        if not len(self.projection):
            gate = replace(gate, scores=self.scores @ old_z, experts=self.experts @ old_z)
        return replace(gate, coupling=new_results @ self.coupling)


@dataclass(frozen=True, eq=False)
class StateNetwork(Frozen):
    """A weight that is exactly zero is absent: it is neither computed nor trained."""

    states: int
    linear: Array  # (states + outputs, z)
    gates: tuple[Gate, ...]
    limits: Array  # (states + outputs, 2): the lowest and highest value of each result

    @property
    def width(self) -> int:
        """The length of z."""
        return int(self.linear.shape[1])

    @property
    def coherent(self) -> bool:
        """Whether its parts fit together, as those from a file might not."""
        if self.linear.ndim != 2 or self.limits.shape != (len(self.linear), 2):
            return False
        return 0 < self.states < min(self.linear.shape) and all(
            gate.projection.shape[1:] == (self.width,)
            and gate.scores.shape[1:] == (len(gate.view),)
            and gate.experts.shape[1:] == gate.scores.shape
            and gate.coupling.shape == (len(self.linear), len(gate.experts))
            and gate.experts.size > 0
            for gate in self.gates
        )

    @cached_property
    def weights(self) -> Array:
        """Those that are present, in the kernels' order."""
        return readonly(self.matrix[self.present])

    @cached_property
    def present(self) -> Mask:
        """Which entries of `matrix` are weights."""
        return np.asarray(self.matrix != 0)

    @cached_property
    def matrix(self) -> Array:
        """(nodes, nodes): the weight on each node from each earlier one."""
        layout, count = self._layout
        matrix = np.zeros((count, count))
        matrix[-len(self.linear) :, : self.width] = self.linear
        for gate, places in zip(self.gates, layout, strict=True):
            experts = gate.experts.reshape(-1, gate.scores.shape[1])
            blocks = gate.projection, gate.scores, experts, gate.coupling
            for place, block in zip(places, blocks, strict=True):
                matrix[place] = block
        return matrix

    def with_weights(self, weights: Array) -> "StateNetwork":
        """The same structure with other `weights`."""
        matrix = np.zeros(self.present.shape)
        matrix[self.present] = weights
        gates = []
        for gate, places in zip(self.gates, self._layout[0], strict=True):
            projection, scores, experts, coupling = (matrix[place] for place in places)
            gates.append(Gate(projection, scores, experts.reshape(gate.experts.shape), coupling))
        linear = matrix[-len(self.linear) :, : self.width].copy()
        return replace(self, linear=linear, gates=tuple(gates))

    @cached_property
    def wiring(self) -> kernels.Wiring:
        """How the kernels find their way through `weights`."""
        layout, count = self._layout
        gates = [
            (projection[0].start, scores[0].start, *gate.experts.shape[1::-1], coupling[1][0])
            for gate, (projection, scores, _, coupling) in zip(self.gates, layout, strict=True)
        ]
        first_blend = count - len(self.linear) - sum(len(gate.experts) for gate in self.gates)
        return (
            np.append(0, self.present.sum(axis=1).cumsum()).astype(np.uint64),
            np.nonzero(self.present)[1].astype(np.uint64),
            np.array(gates, np.uint64).reshape(-1, 5),
            np.array(self.limits, float, order="C"),
            (self.states, self.width, first_blend),
        )

    def shares(self, z: Array) -> Array:
        """(rows, regions): the regions into which its first few gates together divide z."""
        shares = np.ones((len(z), 1))
        for gate in self.gates:
            if shares.shape[1] > 1 and shares.shape[1] * len(gate.scores) > _MOST_SHOWN:
                break
            shares = np.einsum("ri,rj->rij", shares, gate.shares(z)).reshape(len(z), -1)
        return shares

    def simulate(self, state: Array, inputs: Array) -> Array:
        """(samples, states + outputs): the results of each step from `state`."""
        results = np.empty((len(inputs), len(self.linear)))
        edges = np.array([0, len(inputs)])
        starts = readonly(edges), readonly(state[None]), readonly(np.empty((1, 0, 0, 0)))
        signals = readonly(inputs), readonly(np.empty((0, 0)))
        kernels.simulate(self.wiring, self.weights, starts, signals, results)
        return results

    def linearized(self, points: Array) -> tuple[Array, Array]:
        """The results at rows of [x, u], and their exact Jacobians."""
        size = len(self.linear)
        nodes = np.ones(len(self.matrix))
        slopes = np.zeros(self.matrix.shape)
        results = np.empty((len(points), size))
        jacobians = np.empty((len(points), size, self.width - 1))
        for index, z in enumerate(with_ones(points)):
            nodes[: self.width] = z
            kernels.evaluate(self.wiring, self.weights, nodes)
            kernels.differentiate(self.wiring, self.weights, nodes, slopes)
            results[index] = nodes[-size:]
            jacobians[index] = slopes[-size:, : self.width - 1]
        return results, jacobians

    @cached_property
    def _layout(self) -> tuple[list[tuple[Place, Place, Place, Place]], int]:
        """Where each gate's four blocks lie in `matrix`, and the number of nodes."""
        sizes = [len(g.projection) + len(g.scores) * (1 + len(g.experts)) for g in self.gates]
        node = self.width
        blend = node + sum(sizes)
        count = blend + sum(len(gate.experts) for gate in self.gates) + len(self.linear)
        z = np.arange(self.width)
        layout = []
        for gate, size in zip(self.gates, sizes, strict=True):
            scores = node + len(gate.projection)
            experts = scores + len(gate.scores)
            v = np.append(np.arange(node, scores), z[-1]) if len(gate.projection) else z
            blends = blend + np.arange(len(gate.experts))
            layout.append(
                (
                    (slice(node, scores), z),
                    (slice(scores, experts), v),
                    (slice(experts, node + size), v),
                    (slice(count - len(self.linear), count), blends),
                )
            )
            node += size
            blend += len(gate.experts)
        return layout, count

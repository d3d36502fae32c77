"""The Gaussian prior on a network's weights: the gates do little, and the rest stays as it is."""

from dataclasses import dataclass, replace

import numpy as np

from engine.base.arrays import Array, Frozen, Mask
from engine.models.state_space.network import Gate, StateNetwork
from engine.training.state_space.coordinates import leverage

_GATE_SIZE = 2.0  # typical weights, on standardised signals
_LINEAR_SIZE = 5.0
_CAUTION = 2.0  # on MacKay's rule, which takes errors of the model for noise
_REGULARISATIONS = 0.05, 100.0


@dataclass(frozen=True, eq=False)
class Prior(Frozen):
    """A scaled weight is its distance from the `centre`, in units of its size."""

    centre: Array
    sizes: Array
    in_gates: Mask
    regularisation: float  # how much narrower it is on the gates' weights, in variance

    @classmethod
    def around(cls, network: StateNetwork, regularisation: float) -> "Prior":
        """A row that feeds a slow state is expected to be small, since its effect adds up."""
        rows = 1 / leverage(network)[:, None]
        gates = tuple(
            Gate(
                np.ones(gate.projection.shape),
                np.full(gate.scores.shape, _GATE_SIZE),
                np.ones(gate.experts.shape),
                np.ones(gate.coupling.shape) * rows,
            )
            for gate in network.gates
        )
        linear = np.full(network.linear.shape, _LINEAR_SIZE) * rows
        sizes = replace(network, linear=linear, gates=gates).matrix[network.present]
        targets, sources = np.nonzero(network.present)
        in_gates = (targets < len(network.matrix) - len(linear)) | (sources >= network.width)
        return cls(np.where(in_gates, 0, network.weights), sizes, in_gates, regularisation)

    @property
    def precisions(self) -> Array:
        """Of the scaled weights."""
        return np.where(self.in_gates, self.regularisation, 1.0)

    def scaled(self, weights: Array) -> Array:
        return np.asarray((weights - self.centre) / self.sizes)

    def weights(self, scaled: Array) -> Array:
        return np.asarray(self.centre + scaled * self.sizes)

    def adapted(self, weights: Array, information: Array) -> "Prior":
        """MacKay's rule: as wide as those weights of the gates are that the data determines.

        `information` is the data's own precision matrix for the scaled weights.
        """
        variances = np.linalg.inv(information + np.diag(self.precisions)).diagonal()
        determined = (1 - self.precisions * variances)[self.in_gates].sum()
        scaled = self.scaled(weights)[self.in_gates]
        wanted = np.nan_to_num(_CAUTION * determined / (scaled @ scaled + 1e-9))
        return replace(self, regularisation=float(np.clip(wanted, *_REGULARISATIONS)))

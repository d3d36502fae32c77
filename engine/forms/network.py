"""A feed-forward network: the form of ELM and MLP."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.arrays import Array, Indices
from engine.forms import kernels
from engine.forms.base import BaseForm, stack_rows


@dataclass(frozen=True, eq=False)
class Network(BaseForm):
    """Each layer maps z to `layer @ [z, 1]`, followed by tanh in all but the last."""

    layers: tuple[Array, ...]  # (neurons, inputs + 1); the last has one neuron

    @property
    def parameters(self) -> int:
        return sum(layer.size for layer in self.layers)

    def takes(self, regressors: int) -> bool:
        sizes = [regressors, *map(len, self.layers)]
        expected = [(neurons, inputs + 1) for inputs, neurons in pairwise(sizes)]
        return [layer.shape for layer in self.layers] == expected and sizes[-1] == 1

    def packed(self) -> tuple[Indices, Array]:
        shape = [kernels.NETWORK, len(self.layers), *map(len, self.layers)]
        return np.array(shape), stack_rows(self.layers)

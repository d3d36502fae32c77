"""Prototypes that are interpolated at each query: the form of KSOM, VQTAM-G and VQTAM-T."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from engine.arrays import Array, Indices
from engine.forms import kernels
from engine.forms.base import BaseForm, stack_rows

Rule = Literal["nearest-fit", "geometric", "topological"]
_KINDS = {
    "nearest-fit": kernels.NEAREST_FIT,
    "geometric": kernels.GEOMETRIC,
    "topological": kernels.TOPOLOGICAL,
}


@dataclass(frozen=True, eq=False)
class Interpolator(BaseForm):
    prototypes: Array  # (units, regressors + 1): the input part, then the output part
    rule: Rule
    neighbours: int  # how many prototypes take part; the lattice radius if topological
    lattice_columns: int
    ridge: float = 0.0
    intercept: bool = False

    @property
    def parameters(self) -> int:
        return self.prototypes.size

    def takes(self, regressors: int) -> bool:
        units, width = self.prototypes.shape
        has_lattice = self.rule != "topological" or self.lattice_columns > 0
        return width == regressors + 1 and units > 0 and self.neighbours >= 0 and has_lattice

    def packed(self) -> tuple[Indices, Array]:
        sizes = [len(self.prototypes), self.neighbours, self.lattice_columns, self.intercept]
        table = stack_rows([self.prototypes, np.array([[self.ridge]])])
        return np.array([_KINDS[self.rule], *sizes]), table

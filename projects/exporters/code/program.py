"""A computation that is written once, in a small part of Python, for `languages` to translate.

The part: assignment, `+=`, arithmetic, comparison, `if`, `for name in range(...)`, arrays of
one or two dimensions, `abs`, `min`, `max`, `exp`, `tanh`, `NAN`, a bare string as a comment, and

    affine(result, MATRIX, x)    result = MATRIX @ [x, 1]
    age(array)                   move every row one place down, keeping the first

Structured Text does not tell cases apart or convert numbers, so names must differ by more than
case, and a real number needs its point.
"""

from dataclasses import dataclass, field
from textwrap import dedent

import numpy as np
from numpy.typing import ArrayLike, NDArray

Shape = tuple[int, ...]
WHOLE_NUMBERS = ("i", "j", "member", "winner", "row")  # the local names that are not real


@dataclass
class Program:
    """Three routines that share `state`.

    `init` starts from the arrays `inputs` and `known`, `step` turns `inputs` into `outputs`, and
    `correct` replaces the latest outputs with `known` ones.
    """

    constants: dict[str, NDArray[np.float64 | np.int64]] = field(default_factory=dict)
    state: dict[str, Shape] = field(default_factory=dict)
    scratch: dict[str, Shape] = field(default_factory=dict)  # arrays; scalars need no declaring
    routines: dict[str, str] = field(default_factory=dict)

    def constant(self, name: str, values: ArrayLike) -> str:
        self.constants[name] = np.asarray(values)
        return name

    def array(self, name: str, size: int) -> str:
        self.scratch[name] = (size,)
        return name


def block(*pieces: str) -> str:
    """Join pieces of source, each indented as it pleased."""
    return "\n".join(dedent(piece).strip("\n").rstrip() for piece in pieces if piece)

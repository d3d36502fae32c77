"""A computation that is written once, in a small part of Python, for the exporters to translate.

The part: assignment, `+=`, arithmetic, comparison, `and`, `or`, `not`, `if` and `else`,
`for name in range(...)`, arrays of one or two dimensions, `abs`, `min`, `max`, `exp`, `tanh`,
`sqrt`, `NAN`, a bare string as a comment, and

    affine(result, MATRIX, x)    result = MATRIX @ [x, 1]
    age(array)                   move every row one place down, keeping the first

Structured Text does not convert numbers, so a real number needs its point. The exporters
use the names `m`, `n`, `addend` and `rounded` themselves.

Advance a slow or integrating state by its change, with `+=`. Single-precision exports then keep
what each such sum loses to rounding, and count it in a copy of the state and in a difference of
two of its elements.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from textwrap import dedent, indent
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Shape = tuple[int, ...]
WHOLE_NUMBERS = ("i", "j", "member", "winner", "row")  # the local names that are not real
HUGE = 1e30  # stands for infinity, which Structured Text cannot spell; single precision holds it


class Routines(NamedTuple):
    """The source of a program's three routines, or of a model's part in them."""

    init: str
    step: str
    correct: str


@dataclass
class Program:
    """Three routines that share `state`.

    `init` starts from the arrays `inputs` and `known`, `step` turns `inputs` into `outputs`, and
    `correct` replaces the latest outputs with `known` ones. A program may add `hold`, which gives
    safe `outputs` without taking a step.
    """

    constants: dict[str, NDArray[np.float64 | np.int64]] = field(default_factory=dict)
    state: dict[str, Shape] = field(default_factory=dict)
    scratch: dict[str, Shape] = field(default_factory=dict)  # arrays; scalars need no declaring
    routines: dict[str, str] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)  # what each tunable constant means

    def constant(self, name: str, values: ArrayLike) -> str:
        """Declare a number or a table, and return its name."""
        self.constants[name] = np.asarray(values)
        return name

    def parameter(self, name: str, values: ArrayLike, meaning: str) -> str:
        """Declare a number or a list that can be changed on the target, and return its name."""
        self.parameters[name] = meaning
        return self.constant(name, np.clip(np.asarray(values, float), -HUGE, HUGE))

    def array(self, name: str, size: int) -> str:
        """Declare an array that keeps nothing between calls, and return its name."""
        self.scratch[name] = (size,)
        return name


class Interpreter:
    """Runs a program as it is written, so that what is simulated is what is exported."""

    def __init__(self, program: Program) -> None:
        self.variables: dict[str, Any] = {"affine": _affine, "age": _age, "NAN": math.nan}
        self.variables |= {"exp": math.exp, "tanh": math.tanh, "sqrt": math.sqrt}
        for name, values in program.constants.items():
            # Python's own numbers are far quicker than numpy's, one at a time.
            self.variables[name] = values.tolist() if values.ndim < 2 else values
        for name, shape in (program.state | program.scratch).items():
            self.variables[name] = np.zeros(shape) if shape else 0.0
        # As functions, whose local names are far quicker than a dictionary's.
        kept = f"global {', '.join(program.state)}" if program.state else "pass"
        self._routines: dict[str, Callable[[], None]] = {}
        for name, source in program.routines.items():
            # The source is LocalID's own; no text of a user or a file is ever part of it.
            function = f"def {name}():\n{indent(block(kept, source), ' ')}"
            exec(function, self.variables, self._routines)

    def run(self, routine: str) -> None:
        """It reads and writes the `variables`."""
        self._routines[routine]()


def _affine(result: NDArray[np.float64], matrix: NDArray[np.float64], x: ArrayLike) -> None:
    result[:] = matrix[:, :-1] @ np.asarray(x) + matrix[:, -1]


def _age(rows: NDArray[np.float64]) -> None:
    rows[1:] = rows[:-1]


def block(*pieces: str) -> str:
    """Join pieces of source, each indented as it pleased."""
    return "\n".join(dedent(piece).strip("\n").rstrip() for piece in pieces if piece)

"""What the user asks training for, and what comes back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from engine.data.structure import Structure
from engine.live import Candidate
from engine.model import Model
from engine.options import Value

ValidationUse = Literal["unseen", "chose", "refitted"]


@dataclass(frozen=True)
class Recipe:
    """With the data, all that is needed to train the same model again. None means "choose"."""

    method: str = "auto"
    options: Mapping[str, Value] = field(default_factory=dict)
    input_lags: tuple[int, ...] | None = None
    output_lags: tuple[int, ...] | None = None
    dead_times: tuple[int, ...] | None = None  # one for each input, or one for all
    inverse: bool = False
    scheduling: tuple[str, ...] = ()  # such as "flow(t-1)"; empty leaves it to the method
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    structure: Structure  # the lags and dead times that were used
    baseline: Model  # a linear model of the same data
    validation_use: ValidationUse = "unseen"
    summary: str = ""  # a search's verdict in one sentence
    candidates: tuple[Candidate, ...] = ()
    stopped: bool = False  # a search that was stopped early and kept its best so far

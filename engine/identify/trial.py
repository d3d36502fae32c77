"""Train one candidate over lengthening horizons, and score it by free run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from engine.identify.task import Lags, Task
from engine.progress import Report
from engine.refine.descent import descend
from engine.refine.draft import Draft
from engine.refine.runs import FREE_RUN
from engine.refine.simulation import Simulation

HORIZONS = (1, 8, 40, 250, FREE_RUN)
Stage = tuple[int, int]  # a horizon, and the most iterations on it
VW = 0.7


@dataclass(frozen=True, eq=False)
class Trial:
    draft: Draft
    lags: Lags
    regularisation: float = 1.0
    horizon: int = 1
    training_error: float = math.inf  # free-run RMSE over the target's standard deviation
    validation_error: float = math.inf
    score: float = math.inf  # the logarithm of the error to expect on new data
    work: float = 0.0  # a count of operations, so that the search does not depend on the clock
    history: tuple[Draft, ...] = ()
    origin: str = ""

    @property
    def linear(self) -> bool:
        return max(self.draft.members) == 1


def train(task: Task, start: Trial, stages: Sequence[Stage], report: Report) -> Trial:
    """The best of the candidates that the stages end with."""
    training = Simulation([start.draft], task.training, report)
    validation = Simulation([start.draft], task.validation, report)
    weights, history, steps, best = training.weights, [start.draft], 0, start
    best = replace(start, score=math.inf, training_error=math.inf, validation_error=math.inf)
    for horizon, iterations in stages:
        descent = descend(training, weights, horizon, start.regularisation, 0.005)
        for weights in islice(descent, iterations):
            steps += 1
        steps += 2
        history.append(start.draft.with_weights(weights))
        fit, error = training.error(weights, FREE_RUN), validation.error(weights, FREE_RUN)
        score = (
            VW * math.log(error) + (1 - VW) * math.log(fit) + 2 * len(weights) / len(task.training)
        )
        if score < best.score:
            best = replace(
                start,
                draft=history[-1],
                horizon=horizon,
                training_error=fit,
                validation_error=error,
                score=score,
                history=tuple(history),
            )
    return replace(best, work=(steps + 2) * step_work(start.draft, len(task.training)))


def step_work(draft: Draft, rows: int) -> float:
    """About the seconds that one iteration takes on one core of a desktop computer."""
    size = draft.size
    return 2e-4 + rows * (8e-8 + 3e-9 * size + 1.5e-11 * size**2) + 2e-8 * size**2

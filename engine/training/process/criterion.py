"""By what hypotheses are ranked: Schwarz's criterion, with what is known of plants beforehand."""

import math
from collections.abc import Mapping

import numpy as np

from engine.models.process.path import Path
from engine.training.process.coordinates import free_names
from engine.training.process.drift import drift_size
from engine.training.process.likelihood import Evaluation, Likelihood

# All in deviance. An effect is sought over all dead times and lags, so chance alone gains much.
_EFFECT = 10.0
_CLEAR = 30.0
_LATE = 3.0
_RARE = 6.0
_UNLIKELY = 20.0
_AGAINST_THE_CONTROLLER = 50.0
_FORBIDDEN = 1e9
_MIXED = 100.0  # an output that settles after one input and not after another
_DEEPEST_DIP = 5.0  # a negative zero over the lag


def criterion(
    likelihood: Likelihood,
    evaluation: Evaluation,
    directions: Mapping[int, float],
    all_drift: float,
) -> float:
    """Lower is better. `directions` holds the signs that controllers imply, by input.

    `all_drift` is the cost of leaving the whole output to the drift.
    """
    if evaluation.squares == math.inf:
        return math.inf
    hypothesis = evaluation.hypothesis
    count = likelihood.linear_count(evaluation)
    count += len(hypothesis.noise + hypothesis.ripples + hypothesis.swing)
    paths = likelihood.solved(hypothesis, evaluation.coefficients())[0]
    kinds = {path.integrates or path.unstable for path in paths if path.acts}
    cost = _EFFECT * bool(kinds) + _MIXED * (len(kinds) > 1)
    if all_drift:
        cost += all_drift * drift_size(likelihood, evaluation)
    # It must be the inputs that explain the output, and not the transient of an initial state.
    gains = len(likelihood.free_gains(hypothesis))
    if gains and hypothesis.resting == 0:
        together, weakest = _explained(likelihood, evaluation, gains)
        if together < _CLEAR or weakest < _EFFECT:
            cost += _FORBIDDEN / 2
    for column, (path, given) in enumerate(zip(paths, likelihood.givens, strict=True)):
        count += len(free_names(path, given.fixed))
        if path.structure not in given.structures:
            cost += _FORBIDDEN
        if path.acts:
            longest_lag = likelihood.data.span * (2.0 if len(paths) == 1 else 0.5)
            cost += _path_cost(path, longest_lag)
            if len(paths) > 1:  # at some dead time or other, an idle input matches the drift
                cost += _LATE * math.log1p(path.dead_time)
            if path.direction == -directions.get(column, 0.0):
                cost += _AGAINST_THE_CONTROLLER
    return likelihood.deviance(evaluation) + count * math.log(likelihood.count) + cost


def _explained(likelihood: Likelihood, evaluation: Evaluation, gains: int) -> list[float]:
    """The deviance that would be lost if all the gains were zero, and if the weakest one were."""
    shares = evaluation.triangle[-gains:, -1] * evaluation.scale
    inverse = np.linalg.pinv(evaluation.triangle[-gains:, -gains - 1 : -1])
    alone = (inverse @ shares) ** 2 / np.maximum((inverse**2).sum(axis=1), 1e-300)
    return [
        likelihood.count * math.log1p(squares / evaluation.squares)
        for squares in (float(shares @ shares), float(alone.min()))
    ]


def _path_cost(path: Path, longest_lag: float) -> float:
    """For the features that are rare, and that a drift can mimic."""
    rare = path.unstable + bool(path.numerator_slope) + (not path.linear)
    # Such a zero leaves the sign to a slow tail, and such a lag is an integrator.
    unlikely = (
        -path.numerator_slope > _DEEPEST_DIP * path.slowest_lag or path.slowest_lag > longest_lag
    )
    return _RARE * rare + _UNLIKELY * unlikely + math.log1p(path.dead_time)

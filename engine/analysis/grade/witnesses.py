"""Which other fits of a log have a say on a model's gain, lags and dead time.

A fit that the log rejects is no witness. Fits are compared by how much of the output's changes a
free run misses, over the time in which the output moves by its own spread. Unlike the free run's
error itself, that is not swamped by a drift or by an integrator's summed offset.

Process models, linear or local, have few parameters and a model of the disturbance, so a small lead
of one over another counts, unless both follow the log closely. A black box beats them on its
training rows whether or not it heeds the input, so it rejects one only if that follows poorly too.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.data.diagnosis.operation import count_moves, whole_runs, without_shutdowns
from engine.data.signals import Signals
from engine.models.model import Model
from engine.training.comparison import compared_runs, free_run_errors
from engine.training.evidence import Evidence, Witness
from engine.training.records import swing_length

# Ratios of two misfits.
_WORSE = 1.25
_FAR_WORSE = 2.0
# Shares of the output's changes that a fit misses.
_CLOSE = 0.12
_POOR = 0.3
FEW_MOVES = 4  # a flexible model follows so few, whatever moved the output
_MOST_BLACK_BOXES = 3


def is_structured(model: Model) -> bool:
    """Whether it is a process model, linear or local, as against a black box."""
    return bool(model.plausible(1))


def with_witnesses(
    model: Model, signals: Signals, evidence: Evidence, others: Sequence[Model] = ()
) -> Evidence:
    """`others` are further fits of the same log, such as the finalists of a search."""
    running = without_shutdowns(whole_runs(signals))
    fits = dict.fromkeys([model, evidence.model, *others])
    witnesses = []
    if model is not evidence.model:
        misfits = {own: _misfits(own, running) for own in fits}
        for index, target in enumerate(model.targets):
            of_target = {own: values[index] for own, values in misfits.items()}
            found = _unrejected(model, evidence, of_target)
            if _takes_a_curve_for_dead_time(evidence.model, model, target):
                found = []
            # Only the linear process model knows dry friction; others see a standstill's slope.
            sticks = any(evidence.has_friction(driver, target) for driver in running.actuators)
            follows = of_target[evidence.model] <= _POOR
            if (sticks and follows) or _has_the_last_word(evidence, running, target):
                found = [evidence.model]
            witnesses += [Witness(own, target) for own in found]
    return replace(evidence, witnesses=tuple(witnesses), stand_in=None)


def _takes_a_curve_for_dead_time(linear: Model, local: Model, target: int) -> bool:
    """On even steps out of a dead zone, a linear fit answers each step one step late.

    A local process model has tried that dead time too, and its whole response may be shorter.
    """
    point = local.scaling.centre
    for driver in local.drivers:
        own = local.process_path(point, driver, target)
        if own is None or not own.acts:
            continue
        late = linear.linearize(point, driver, target).delay * linear.sample_time
        if late > 2 * (own.dead_time + own.slowest_lag):
            return True
    return False


def _has_the_last_word(evidence: Evidence, signals: Signals, target: int) -> bool:
    """Whether the process model doubts any effect, on a log that others may follow without one.

    It alone weighs the inputs against drift, feedback and the initial state.
    """
    point = evidence.model.scaling.centre
    if any(evidence.sure_of_sign(point, driver, target) for driver in signals.actuators):
        return False
    in_loop = any(loop.output == target for loop in evidence.loops)
    return in_loop or input_moves(signals, signals.actuators) < FEW_MOVES


def input_moves(signals: Signals, columns: Sequence[int]) -> int:
    """How often these inputs set off or turn back in the training records."""
    return sum(count_moves(record.values[:, list(columns)].T) for record in signals.training)


def _unrejected(model: Model, evidence: Evidence, misfits: dict[Model, float]) -> list[Model]:
    """The simplest process model that the log does not reject, or else the other black boxes."""
    own = misfits.pop(model)
    linear = evidence.model
    local = [other for other in misfits if is_structured(other) and other is not linear]
    least = min([own] * is_structured(model) + [misfits[other] for other in (linear, *local)])
    best = linear
    # It then takes the curve for a drift, and has the wide intervals of one.
    misses_a_curve = is_structured(model) and misfits[linear] > _FAR_WORSE * own
    if misses_a_curve or misfits[linear] > max(_WORSE * least, _CLOSE):
        if is_structured(model):
            return []
        best = min(local, key=misfits.__getitem__)
    if is_structured(model) or evidence.complete or misfits[best] <= max(_FAR_WORSE * own, _POOR):
        return [best]
    boxes = [other for other in misfits if not is_structured(other)]
    ranked = sorted(boxes, key=misfits.__getitem__)[:_MOST_BLACK_BOXES]
    return [other for other in ranked if misfits[other] <= _WORSE * own]


def _misfits(model: Model, signals: Signals) -> list[float]:
    runs = compared_runs(signals)
    ends = np.cumsum([len(values) for values in runs])[:-1]
    errors = np.split(free_run_errors(model, signals), ends)
    misfits = []
    for index, target in enumerate(model.targets):
        span = swing_length(max(runs, key=len)[:, target])
        with np.errstate(all="ignore"):
            missed = sum(np.sum((own[span:, index] - own[:-span, index]) ** 2) for own in errors)
            moved = sum(np.sum((own[span:, target] - own[:-span, target]) ** 2) for own in runs)
            misfits.append(float(np.nan_to_num(np.sqrt(missed / moved), nan=np.inf, posinf=np.inf)))
    return misfits

"""The verdict on a model of any kind. Each claim is good only once it has passed all its checks.

That it simulates the plant is judged by its free runs, on every use of the data. That its figures
are the plant's is judged for each loop, on the very description that `describe` prints: the log
must hold the information, the fits that it does not reject must agree, and neither the measured
frequency response nor the controller that ran in the log may contradict them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.analysis.description.describer import Describer, is_linear
from engine.analysis.description.figures import number, span_text
from engine.analysis.description.pairs import Description
from engine.analysis.dynamics.pair import Pair
from engine.analysis.dynamics.pairing import usual_pairs
from engine.analysis.frequency_response import measured_response
from engine.analysis.grade.grade import Claim, Grade
from engine.analysis.grade.witnesses import FEW_MOVES, input_moves, is_structured
from engine.analysis.validation.scores import Score
from engine.data.advice.findings import review
from engine.data.dataset import USES
from engine.data.diagnosis.operation import (
    shutdown_samples,
    whole_runs,
    without_shutdowns,
)
from engine.data.signals import Signals
from engine.models.linearization import Linearization
from engine.models.model import Model
from engine.models.path import Path
from engine.training.evidence import Evidence, Witness
from engine.training.stated import Stated

_VAGUE = 1.6  # ratio of the ends of a 95% interval
_APART = 2.0  # ratio of two fits' responses, or of the ends of a steady gain's interval
_UNTUNABLE = 4.0  # such a ratio, well beyond the gain margin that a usual tuning leaves
_FAR_ABOVE = 3.0  # a measured response, over the model's
POOR_FIT = 50.0  # %
_NO_FIT = 10.0
_TWINS = 0.9995  # correlation of two inputs' changes
# Of the advice's findings. A process model's fit settles the others: feedback, the rate and whether
# an input has an effect.
_DOUBTS = ("frozen", "one tone", "alike", "blurred")
_NOTES = ("clipped", "few moves", "coarse")

# Whether the controller that ran in the log, if any, would hold a pair's plant.
HoldsInLoop = Callable[[Pair, Linearization], bool]


@dataclass(frozen=True, eq=False)
class Case:
    """A model, with all that can speak for or against it."""

    model: Model
    signals: Signals
    evidence: Evidence  # with the model's witnesses
    scores: Sequence[Score] = ()  # of the model as it is
    earlier_scores: Sequence[Score] = ()  # on validation rows, from before it learnt from them
    stated: Stated = field(default_factory=Stated)
    holds_in_loop: HoldsInLoop = lambda pair, plant: True

    @cached_property
    def describer(self) -> Describer:
        return Describer(self.model, self.signals, self.evidence)


def grade_model(case: Case, may_stand_in: bool = False) -> tuple[Grade, Evidence]:
    """For each output's usual loop. While one of them is usable, the others only raise doubt.

    With `may_stand_in`, a process model gives the figures where a richer model cannot. The
    evidence that is returned then names it.
    """
    model = case.model
    evidence = case.evidence
    pairs = usual_pairs(model, case.signals, evidence)
    loops = [_Loop(case, pair) for pair in pairs]
    if stand_in := next(filter(None, (loop.stand_in() for loop in loops if may_stand_in)), None):
        # The model keeps a say on the size of the response, where it has the sign right.
        heard = [pair for pair, loop in zip(pairs, loops, strict=True) if loop.agrees_in_sign()]
        witnesses = (*evidence.witnesses, *(Witness(model, pair.target) for pair in heard))
        evidence = replace(evidence, witnesses=witnesses, stand_in=stand_in)
        other = replace(case, model=stand_in, evidence=evidence)
        disputed = any(loop.is_disputed for loop in loops)
        claims = [_of_stand_in(stand_in, _Loop(other, pair).claim(), disputed) for pair in pairs]
    else:
        claims = [loop.claim() for loop in loops]
    held = set(model.drivers) - {pair.driver for pair in pairs}
    doubts, notes = _of_the_log(case.signals, {model.channels[at].name for at in held})
    figures = max((*claims, *doubts), key=lambda claim: claim.rank)
    if figures.level == "unusable" and any(claim.level != "unusable" for claim in claims):
        figures = replace(figures, level="doubtful")
    notes += [claim.text for claim in (*claims, *doubts) if claim.text != figures.text]
    simulates = simulation_claim([*case.scores, *case.earlier_scores], is_structured(model))
    return Grade(simulates, figures, tuple(dict.fromkeys(notes))), evidence


def grade_inverse_model(signals: Signals, scores: Sequence[Score]) -> Grade:
    """It closes no loop, so only its fit and the log count."""
    doubts, notes = _of_the_log(signals, set())
    simulates = simulation_claim(scores, False)
    figures = max((simulates, *doubts), key=lambda claim: claim.rank)
    return Grade(simulates, figures, tuple(notes))


def loop_faults(model: Model, signals: Signals, evidence: Evidence, pair: Pair) -> list[str]:
    """Why the log supports no controller for this pair, whatever the model's grade."""
    fault = _Loop(Case(evidence.stand_in or model, signals, evidence), pair).fault()
    return [fault.text] if fault else []


def simulation_claim(scores: Sequence[Score], few_parameters: bool) -> Claim:
    """By the worst free run. Only a model with `few_parameters` needs no rows but its own."""
    runs = [own for own in scores if own.horizon == 0 and not math.isnan(own.nmse)]
    if not runs:
        return Claim("doubtful", "No free run has checked it.")
    worst = min(runs, key=lambda own: own.fit)
    others = [own for own in runs if own.use != "training" and not own.steady]
    if worst.fit >= POOR_FIT:
        worst = min(others or runs, key=lambda own: own.fit)
    rows = f"the {worst.use} rows" if worst.use in USES else f"'{worst.use}'"
    if math.isinf(worst.rmse):
        return Claim("unusable", f"Its free run of '{worst.channel}' diverges on {rows}.")
    fit = f"{min(round(worst.fit), 99)}% on {rows}".replace("-", "−")
    if worst.fit < POOR_FIT:
        text = f"It does not simulate '{worst.channel}': a free run fits only {fit}."
        return Claim("unusable" if worst.fit < _NO_FIT else "doubtful", text)
    text = f"A free run of '{worst.channel}' fits {fit}"
    if few_parameters or any(own.use != "training" for own in runs):
        return Claim("good", f"{text}.")
    return Claim("doubtful", f"{text}, but no other rows have checked it.")


def _of_stand_in(model: Model, claim: Claim, disputed: bool) -> Claim:
    """At best doubtful, if a fit that follows the log as well or better has disagreed."""
    if claim.level == "unusable":
        return claim
    beside = f"{'local ' * (not is_linear(model))}process model beside it"
    if not disputed:
        return replace(claim, text=f"{claim.text} That is by the {beside}, which is tuned on.")
    text = (
        "The log does not bear out this model's own gain and lags, so those of the "
        f"{beside} are given and tuned on."
    )
    return Claim("doubtful", text, claim.wants_a_test)


class _Loop:
    """Whether the model's figures for one pair are the plant's."""

    def __init__(self, case: Case, pair: Pair) -> None:
        self._case = case
        self._model = case.model
        self._evidence = case.evidence
        self._pair = pair
        self._place = np.array(pair.held), pair.driver, pair.target
        self._input = f"'{case.model.channels[pair.driver].name}'"
        self._output = f"'{case.model.channels[pair.target].name}'"
        self._effect = f"the effect of {self._input} on {self._output}"
        self._feedback = case.evidence.loop(pair.driver, pair.target)
        self._witnesses = case.evidence.witnesses_of(case.model, pair.target)
        self._process = case.evidence.model.linearize(*self._place)

    @cached_property
    def _described(self) -> Description:
        return self._case.describer.usual(self._pair.driver, self._pair.target)

    def fault(self) -> Claim | None:
        """Why no figure can be given at all."""
        checks = (
            self._is_excited,
            self._has_no_twin,
            self._shows_an_effect,
            self._is_as_stated,
            self._has_one_sign,
            self._stands_out_of_the_drift,
        )
        return next(filter(None, (check() for check in checks)), None)

    def claim(self) -> Claim:
        """Each check returns its objection, and the first one decides."""
        checks = (
            self.fault,
            self._has_one_size,
            self._has_no_bend_nearby,
            self._is_confirmed,
            self._explains_the_log,
            self._holds_in_the_logged_loop,
            self._meets_the_measured_response,
        )
        return next(filter(None, (check() for check in checks)), None) or self._established()

    def stand_in(self) -> Model | None:
        """The process model that the log does not reject, if the model's figures are in doubt.

        They are if the plant has friction, or an integrator that a black box has only nearly.
        """
        other = next(filter(is_structured, self._witnesses), None)
        if other is None or self._is_excited() or self._has_no_twin():
            return None
        sticks = other is self._evidence.model and self._evidence.has_friction(*self._place[1:])
        integrates = not is_structured(self._model) and other.linearize(*self._place).integrating
        return other if sticks or integrates or self.is_disputed else None

    @cached_property
    def is_disputed(self) -> bool:
        return bool(self._is_as_stated() or self._has_one_sign() or self._has_one_size())

    def agrees_in_sign(self) -> bool:
        """With the process model, on a plant that settles."""
        path = self._described.path
        return self._process.stable and path.acts and path.direction == self._process.direction

    def _is_excited(self) -> Claim | None:
        if self._feedback is None or self._feedback.excited:
            return None
        text = (
            f"A controller set {self._input} from {self._output} and its set point never moved, "
            "so the log shows the controller and not the plant."
        )
        return Claim("unusable", text, True)

    def _has_no_twin(self) -> Claim | None:
        signals = self._case.signals
        records = whole_runs(signals).training
        changes = np.concatenate(
            [np.diff(own.values[:, signals.inputs], axis=0) for own in records]
        )
        changes = changes / np.maximum(np.linalg.norm(changes, axis=0), 1e-300)
        alike = abs(changes[:, self._pair.driver] @ changes) > _TWINS
        alike[self._pair.driver] = False
        if not alike.any():
            return None
        twin = self._model.channels[int(alike.argmax())].name
        text = f"{self._input} always moves with '{twin}', so the log cannot tell them apart."
        return Claim("unusable", text, True)

    def _shows_an_effect(self) -> Claim | None:
        if self._evidence.starts_midway:
            text = (
                f"The log starts in the middle of the only move of {self._input}, so it cannot "
                "tell the gain: state the input's value before the log."
            )
            return Claim("unusable", text, True)
        heard = self._evidence.model in (self._model, *self._witnesses)
        if not heard or self._evidence.sure_of_sign(*self._place):
            return None
        if self._process.flat:
            text = f"The log shows no effect of {self._input} on {self._output}"
            text += " of the stated kind" if self._case.stated.changes() else ""
            return Claim("unusable", f"{text} beyond chance and drift.", True)
        return self._open_sign()

    def _is_as_stated(self) -> Claim | None:
        stated = self._case.stated
        path = self._described.path
        direction = stated.direction(self._case.signals, *self._place[1:])
        if path.direction == -direction:
            fault = "has the other sign than is stated"
        elif stated.response != "auto" and (
            path.unstable or path.integrates != (stated.response == "integrates")
        ):
            fault = f"is not that of a plant that {stated.response}, as is stated"
        else:
            return None
        return Claim("unusable", f"In this model {self._effect} {fault}: use Identify.")

    def _open_sign(self) -> Claim:
        text = f"The log leaves even the sign of {self._effect} open, so no gain is given."
        return Claim("unusable", text, True)

    def _has_one_sign(self) -> Claim | None:
        described = self._described
        loop = self._feedback
        if not described.doubtful:
            if loop and loop.certain and described.path.direction != loop.direction:
                text = f"The controller in the log held {self._output} by acting the other way"
                return Claim("unusable", f"{text} than this model calls for.", True)
            return None
        if self._evidence.model in self._witnesses and not is_structured(self._model):
            text = f"This model does not show {self._effect} as the log does"
            if described.path.acts and described.path.direction != self._process.direction:
                text = f"The model moves {self._output} the other way than the log shows"
                text += ", and has probably learnt the controller" if self._feedback else ""
            return Claim("unusable", f"{text}: use Identify.")
        return self._open_sign()

    def _has_one_size(self) -> Claim | None:
        """Where a loop would work, and at steady state."""
        described = self._described
        path = described.path
        draws = [draw for draw in described.draws if draw.acts]
        if described.modal or not draws:
            return None
        low, high = self._sizes
        if high > _VAGUE * low:
            text = f"The log gives {self._effect} only to within a factor of {_factor(high / low)}."
            # A curve's slope at one point, or a black box's, is unsure even on a telling log.
            alone = self._model is self._evidence.model and not self._witnesses
            untunable = alone and high > _UNTUNABLE * low
            return Claim("unusable" if untunable else "doubtful", text, True)
        if path.integrates or path.unstable:
            return None
        ends = described.interval("gain") or (path.gain, path.gain)
        if max(map(abs, ends)) > _APART * min(map(abs, ends)):
            text = f"The log shows how {self._output} sets off, but not where it settles: the gain"
            return Claim("doubtful", f"{text} may be anything from {span_text(*ends)}.", True)
        return None

    def _has_no_bend_nearby(self) -> Claim | None:
        """A curve is held only at the tested levels, so a sharp bend may lie anywhere between."""
        model = self._model
        point, channels = self._described.point, self._place[1:]
        path = model.process_path(point, *channels)
        if path is None or not path.acts:
            return None
        driver = self._pair.driver
        low, high = model.scaling.low[driver], model.scaling.high[driver]
        nearby = np.array([point, point])
        nearby[:, driver] += np.array([-1, 1]) * (high - low) / (2 * FEW_MOVES)
        nearby[:, driver] = nearby[:, driver].clip(low, high)
        if not path.integrates:
            nearby = model.rest_points(nearby, model.targets)
        paths = filter(None, (model.process_path(own, *channels) for own in nearby))
        if all(1 / _APART < own.gain / path.gain < _APART for own in paths):
            return None
        text = (
            f"The gain from {self._input} to {self._output} halves or doubles close to the usual "
            "operating point, so the figure there may be far off."
        )
        return Claim("doubtful", text, True)

    def _is_confirmed(self) -> Claim | None:
        """A black box's own interval takes its dynamics for granted, so it needs a second fit."""
        described = self._described
        if is_structured(self._model) or self._witnesses or described.modal:
            return None
        if described.draws and self._ratio_to(self._evidence.model) <= _APART:
            return None
        text = f"No other fit of the log confirms this model's figures for {self._effect}."
        return Claim("doubtful", text)

    def _explains_the_log(self) -> Claim | None:
        """A disturbance is seldom larger than the response.

        It may be so where a controller hides it or the plant sums it up, but then a process model
        must account for all that the input does.
        """
        scores = [own for own in self._case.scores if f"'{own.channel}'" == self._output]
        if not scores or simulation_claim(scores, True).level == "good":
            return None
        hidden = self._feedback is not None or not self._process.stable
        process = self._evidence.model
        if hidden and self._evidence.complete and process in (self._model, *self._witnesses):
            return None
        text = f"Much of what {self._output} does is unexplained, so the gain and lags may be off."
        return Claim("doubtful", text)

    def _stands_out_of_the_drift(self) -> Claim | None:
        """Beside a drift that dwarfs the response, a few moves can match by chance.

        So can any number, once a wrong statement has ruled the true response out.
        """
        own = (self._model.channels[self._pair.target].name, "training", 0)
        fits = [s.fit for s in self._case.scores if (s.channel, s.use, s.horizon) == own]
        if self._feedback or not self._process.stable or min(fits, default=_NO_FIT) >= _NO_FIT:
            return None
        if self._case.stated.direction(self._case.signals, *self._place[1:]):
            return Claim("unusable", f"No plant of the stated sign follows {self._output}.")
        if input_moves(self._case.describer.signals, [self._pair.driver]) >= FEW_MOVES:
            return None
        text = f"{self._output} moves more by itself than with the few moves of {self._input}"
        return Claim("unusable", f"{text}, so no gain can be relied on.", True)

    def _holds_in_the_logged_loop(self) -> Claim | None:
        if not self._feedback or self._case.holds_in_loop(self._pair, self._described.transfer):
            return None
        text = (
            f"The controller in the log held {self._output}, but would be unstable on this model, "
            "so its lags or dead time are not the plant's."
        )
        return Claim("doubtful", text)

    def _meets_the_measured_response(self) -> Claim | None:
        """A peak that the model lacks may have passed for a disturbance that rings."""
        pair = self._pair
        if self._evidence.complete and not self._evidence.rings(pair.target):
            return None
        measured = measured_response(self._case.signals, pair.driver, pair.target)
        if measured is None or measured.biased:
            return None
        transfer = self._described.transfer
        angles = 2 * math.pi * measured.frequencies * transfer.sample_time
        sizes = abs(measured.response)
        sure = measured.radius < sizes / _FAR_ABOVE
        if sure.sum() < 10:
            return None
        excess = np.where(sure, sizes - measured.radius, 0) / abs(transfer.response(angles))
        # A nonlinear plant's measured response is its mean one, so only the shape counts.
        excess /= max(float(np.median(excess[sure])), 1)
        # What is too weak to matter beside the response where a loop works does not count.
        excess *= sizes > 0.05 * _size(self._described.path, self._frequency)
        if np.count_nonzero(excess > _FAR_ABOVE) < 2:
            return None
        hertz = number(measured.frequencies[excess.argmax()])
        text = (
            f"At {hertz} Hz the measured response of {self._output} lies "
            f"{20 * math.log10(excess.max()):.0f} dB above the model's, which misses a fast mode."
        )
        return Claim("doubtful", text)

    def _established(self) -> Claim:
        described = self._described
        low, high = map(abs, described.interval("gain") or (1.0, 1.0))
        if described.modal or not described.draws:
            return Claim("good", f"The log bears out {self._effect}.")
        share = max(math.ceil(100 * abs(high - low) / (high + low)), 1)
        figure = "slope" if described.path.integrates else "gain"
        text = f"The log gives the {figure} from {self._input} to {self._output} to within {share}%"
        under = self._feedback and self._feedback.certain
        return Claim("good", f"{text}{', although a controller was at work' if under else ''}.")

    @cached_property
    def _frequency(self) -> float:
        """About where a loop would work, in radians a second."""
        path = self._described.path
        lags = path.slowest_lag * (1 if path.integrates else 0.5)
        inverse_response = max(-path.numerator_slope, 0.0)
        return 0.5 / (path.dead_time + inverse_response + lags + self._model.sample_time)

    @cached_property
    def _sizes(self) -> tuple[float, float]:
        """The 95% interval of the response's size there."""
        paths = [self._described.path, *(draw for draw in self._described.draws if draw.acts)]
        low, high = np.quantile([_size(own, self._frequency) for own in paths], [0.025, 0.975])
        return float(low), float(high)

    def _ratio_to(self, other: Model) -> float:
        """At least one: how far another fit's response is from this one's, where a loop works."""
        described = self._described
        plant = other.linearize(described.point, self._pair.driver, self._pair.target)
        if plant.flat or not described.path.acts or plant.direction != described.path.direction:
            return math.inf
        theirs = float(abs(plant.response(np.array([self._frequency * plant.sample_time]))[0]))
        ratio = theirs / _size(described.path, self._frequency)
        return max(ratio, 1 / ratio)


def _size(path: Path, frequency: float) -> float:
    s = 1j * frequency
    return float(abs(path.gain * (path.numerator_slope * s + 1) / np.polyval(path.denominator, s)))


def _factor(ratio: float) -> str:
    return f"{ratio:.2g}" if ratio < 10 else "10 or more"


def _of_the_log(signals: Signals, held: set[str]) -> tuple[list[Claim], list[str]]:
    """Doubts and notes. `held` names the inputs that no usual loop moves."""
    whole = whole_runs(signals)
    doubts = []
    notes = []
    if stopped := shutdown_samples(whole):
        notes.append(
            f"The plant was shut down for {stopped} samples, which say nothing of it at work."
        )
    for finding in review(without_shutdowns(whole), ()):
        if finding.kind in _NOTES or (finding.kind == "one tone" and finding.channel in held):
            notes.append(finding.message)
        elif finding.kind in _DOUBTS:
            doubts.append(Claim("doubtful", finding.message, finding.kind != "frozen"))
    return doubts, notes

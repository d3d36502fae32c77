"""A saved model's grade, and the test to run when its log is too poor."""

import math
from collections.abc import Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from engine.analysis.dynamics.pair import Pair
from engine.analysis.dynamics.pairing import usual_pairs
from engine.analysis.grade.grade import Claim, Grade
from engine.analysis.grade.grading import (
    POOR_FIT,
    Case,
    grade_inverse_model,
    grade_model,
    simulation_claim,
)
from engine.analysis.grade.next_test import PlantTest, design_test
from engine.analysis.grade.witnesses import is_structured, with_witnesses
from engine.analysis.validation.scores import Score
from engine.base.errors import Problem
from engine.base.progress import part, report
from engine.control.block.recovery import logged_gains
from engine.control.loop.frequency import Loops
from engine.control.options import Tuning
from engine.data.signals import Signals
from engine.models.linearization import Linearization
from engine.models.model import Model
from engine.training.evidence import Evidence
from engine.training.process.fitting import fit_process
from engine.training.process.options import ProcessOptions
from engine.training.recipe import DEFAULT_METHOD, Trained
from projects.document import SavedModel

# Grading an old project's model is no edit, so the result is remembered outside the project.
_WORKED_OUT: WeakKeyDictionary[Trained, tuple[Grade, Evidence | None, Pair | None]]
_WORKED_OUT = WeakKeyDictionary()
# A loop that is only just unstable on the model may have been so on the plant too.
_NEAR_THE_GAIN = (1.0, 0.7, 1.4)


def graded(saved: SavedModel) -> SavedModel:
    """With its grade, evidence and usual pair. A model from an old project takes a second or so."""
    if saved.grade:
        return saved
    if saved.trained not in _WORKED_OUT:
        _WORKED_OUT[saved.trained] = _work_out(saved)
    grade, evidence, pair = _WORKED_OUT[saved.trained]
    return replace(saved, trained=replace(saved.trained, evidence=evidence), grade=grade, pair=pair)


def _work_out(saved: SavedModel) -> tuple[Grade, Evidence | None, Pair | None]:
    model = saved.model
    stated = saved.recipe.known
    signals = stated.with_rest_before(saved.pipeline.signals(saved.dataset))
    if model.inverse:
        return grade_inverse_model(signals, saved.scores), None, None
    try:
        with part(0, 0.7):
            evidence = saved.trained.evidence or fit_process(signals, ProcessOptions(), 0, stated)
    except Problem as problem:
        claim = Claim("unusable", str(problem), True)
        return Grade(claim, claim), None, None
    with part(0.7, 1):
        others = saved.trained.adoptable
        evidence = with_witnesses(model, signals, evidence, others)
        # A model that the user chose is shown as it is, for better or worse.
        searched = saved.recipe.method == DEFAULT_METHOD and saved.recipe.candidate is None
        grade, evidence = grade_model(_case(saved, signals, evidence), searched)
    report("Grading", 1)
    return grade, evidence, usual_pairs(evidence.stand_in or model, signals, evidence)[0]


def _case(saved: SavedModel, signals: Signals, evidence: Evidence) -> Case:
    def holds_in_loop(pair: Pair, plant: Linearization) -> bool:
        gains = logged_gains(signals, pair.driver, pair.target, plant.direction)
        if gains is None:
            return True
        loops = Loops([plant], Tuning().filter_ratio)
        return any(loops.stable(replace(gains, kp=share * gains.kp)) for share in _NEAR_THE_GAIN)

    refitted = saved.trained.before_refit is not None
    earlier = [own for own in saved.scores if refitted and own.use == "validation"]
    scores = [own for own in saved.scores if own not in earlier]
    if is_structured(saved.model) and _validates_beyond_training(signals):
        # That fit had to guess a curve which this one has seen, so its failure tells nothing.
        earlier = [own for own in earlier if own.fit >= POOR_FIT]
    return Case(saved.model, signals, evidence, scores, earlier, saved.recipe.known, holds_in_loop)


def _validates_beyond_training(signals: Signals) -> bool:
    """Whether an input goes more than a tenth of its training range further, as on a staircase."""
    if not signals.validation:
        return False
    seen, later = (
        np.concatenate([record.values[:, signals.inputs] for record in records])
        for records in (signals.training, signals.validation)
    )
    margin = np.ptp(seen, axis=0) / 10
    return bool(((later < seen.min(axis=0) - margin) | (later > seen.max(axis=0) + margin)).any())


def plant_model(saved: SavedModel) -> Model:
    """The model to describe and to tune on: its own, or the process model that stands in for it."""
    return graded(saved).trained.plant


def grade_beside(saved: SavedModel, scores: Sequence[Score]) -> Grade:
    """The grade, once the model has also been run over a log that gave these scores."""
    grade = grade_of(saved)
    claim = simulation_claim(scores, True)
    shown = any(own.horizon == 0 and not math.isnan(own.nmse) for own in scores)
    if not shown or claim.rank <= grade.simulates.rank:
        return grade
    figures = grade.figures
    if grade.level == "good":  # no load spoilt its own log's free run
        figures = Claim("doubtful", "The plant may have changed, or works differently there.")
    return replace(grade, simulates=claim, figures=figures)


def known_grade(saved: SavedModel) -> Grade | None:
    """At once; None while an old project's model has not been graded."""
    return grade_of(saved) if saved.grade or saved.trained in _WORKED_OUT else None


def grade_of(saved: SavedModel) -> Grade:
    """The stored grade, or else one that is worked out now."""
    grade = graded(saved).grade
    assert grade
    return grade


def usual_pair(saved: SavedModel, target: int | None = None) -> Pair:
    """The loop that the log shows for an output, by default the first."""
    saved = graded(saved)
    evidence = saved.trained.evidence
    if evidence is None or saved.pair is None:
        return Pair.of(saved.model, target=target)
    targets = saved.model.targets
    if len(targets) == 1:
        return saved.pair
    pairs = usual_pairs(saved.trained.plant, saved.pipeline.signals(saved.dataset), evidence)
    return pairs[0 if target is None else targets.index(target)]


def next_test(saved: SavedModel) -> PlantTest | None:
    """A test for the usual loop. None for an inverse model, or a log too short to size one."""
    saved = graded(saved)
    if saved.trained.evidence is None or saved.pair is None:
        return None
    signals = saved.pipeline.signals(saved.dataset)
    return design_test(saved.trained.plant, signals, saved.trained.evidence, saved.pair)


def grade_lines(saved: SavedModel) -> list[str]:
    """The verdict, the notes on the log, and the test to run if that is too poor."""
    saved = graded(saved)
    grade = grade_of(saved)
    lines = [
        f"Grade: {grade.title.lower()}. {grade.causes}",
        *(f"- {text}" for text in grade.notes),
    ]
    test = next_test(saved) if grade.wants_a_test else None
    return [*lines, f"A test that would tell: {test.description}"] if test else lines


def grade_sentence(saved: SavedModel, beside: Sequence[Score] = ()) -> str:
    """The verdict, as commands, reports and exports state it; see `grade_beside`."""
    grade = grade_beside(saved, beside)
    return f"The model's grade is {grade.title.lower()}. {grade.causes}".strip()

"""Tuning a saved model's loops, as the window, `tune` and the report all do it."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from engine.analysis.dynamics.pair import Pair
from engine.analysis.dynamics.pairing import paired_loops
from engine.analysis.grade.grading import loop_faults
from engine.base.errors import Problem
from engine.base.options import Value
from engine.base.progress import part
from engine.control.comparing.comparison import Comparison, compare
from engine.control.comparing.tables import present_terms
from engine.control.controller import Controller, Gains
from engine.control.options import NEW_LOOP, Tuning
from engine.control.tuning.cascade import around_inner_loop, inner_output
from engine.control.tuning.design import Design, find_design
from engine.control.tuning.proposal import tuned
from engine.control.tuning.together import tuned_together
from engine.data.dataset import Use
from engine.data.diagnosis.instruments import Sensor, find_sensor
from engine.data.signals import actuators
from engine.models.model import Model
from projects.document import Project, SavedController, SavedModel
from projects.grading import grade_of, graded, next_test, plant_model, usual_pair

# The settings that are facts of a loop's equipment, and hold however the loop is tuned.
SENSOR_FACTS = ("span",)
_ACTUATOR_RANGE = ("output_span", "lowest", "highest")
ACTUATOR_FACTS = (*_ACTUATOR_RANGE, "scan_time")
NOT_TUNED = "was not tuned."  # in a refusal, between the output's name and the cause


TuningOf = Callable[[SavedModel, Pair], Tuning]


@lru_cache(maxsize=8)  # gains are compared on the designs that they were just tuned on
def design_of(
    saved: SavedModel, pair: Pair, tuning: Tuning, inner: Controller | None = None
) -> Design:
    """One of the model's loops, with the sensor and the actuator that its log shows."""
    if inner:
        return around_inner_loop(partial(design_of, saved, pair), tuning, inner)
    with part(0, 0):
        evidence = graded(saved).trained.evidence
    signals = saved.pipeline.signals(saved.dataset)
    return find_design(plant_model(saved), pair, tuning, signals, evidence, _sensor(saved, pair))


def design_for(saved: SavedController) -> Design:
    """The one that it was tuned on."""
    controller = saved.controller
    return design_of(saved.model, controller.pair, controller.tuning, controller.inner)


def tune_controller(
    saved: SavedModel,
    pair: Pair,
    tuning: Tuning,
    inverse: Model | None,
    inner: Controller | None = None,
) -> SavedController:
    """One loop by itself. Refuses an unusable model, and a loop of which the log tells nothing."""
    with part(0, 0):
        require_usable(graded(saved), pair)
    with part(0, 0.2):
        design = design_of(saved, pair, tuning, inner)
    with part(0.2, 1):
        controller = tuned(design, inverse)
    loop = f"{controller.output.name}, " if len(saved.model.targets) > 1 else ""
    return SavedController(f"{tuning.form.upper()} for {loop}{saved.name}", saved, controller)


def tune_loop(
    project: Project, saved: SavedModel, pair: Pair, tuning: Tuning, inverse: Model | None
) -> list[SavedController]:
    """So that it holds with the project's other loops on the model closed.

    The outer loop of a cascade comes after its inner one, if the project has none yet.
    """
    between = _inner_output(saved)
    if between is None or between == pair.target:
        with part(0, 0.7):
            loop = tune_controller(saved, pair, tuning, inverse)
        with part(0.7, 1):
            return _together([loop], coupled_with(loop, project))
    inner = newest_controller(project, saved, between)
    if inner:
        return [tune_controller(saved, pair, tuning, inverse, inner.controller)]
    inner_pair = replace(pair, target=between)
    facts = known_facts(project, saved, inner_pair)
    with part(0, 0.5):
        inner = tune_controller(
            saved, inner_pair, Tuning.parse(NEW_LOOP.values() | tuning.habits | facts), None
        )
    with part(0.5, 1):
        return [inner, tune_controller(saved, pair, tuning, inverse, inner.controller)]


def tune_all(
    project: Project, saved: SavedModel, held: tuple[float, ...], tuning_of: TuningOf
) -> tuple[list[SavedController], list[str]]:
    """Every loop of the model and of its `siblings`, and why any of them could not be tuned."""
    models = siblings(saved, project)
    pairs = [loops_of(own, held if own is saved else None) for own in models]
    if sum(map(len, pairs)) < 2:
        raise Problem(
            f"'{saved.name}' has no second loop: that takes two actuators, each with an effect on "
            "an output of its own, or a cascade whose inner set point is in the log."
        )
    found: list[SavedController] = []
    refusals: list[str] = []
    for done, (model, own) in enumerate(zip(models, pairs, strict=True)):
        with part(done / len(models), (done + 1) / len(models)):
            found += _tune_model(model, own, tuning_of, refusals)
    if not found:
        raise Problem(" ".join(dict.fromkeys(refusals)))
    return found, refusals


def _tune_model(
    saved: SavedModel, pairs: Sequence[Pair], tuning_of: TuningOf, refusals: list[str]
) -> list[SavedController]:
    cascade = _inner_output(saved) is not None
    loops: list[SavedController] = []
    for done, pair in enumerate(pairs):
        tuning = tuning_of(saved, pair)
        inner = loops[0].controller if cascade and done else None
        if inner:  # what was said of the actuator is not true of the set point
            shared = [
                key for key in _ACTUATOR_RANGE if getattr(tuning, key) == getattr(inner.tuning, key)
            ]
            tuning = replace(tuning, **{key: getattr(NEW_LOOP, key) for key in shared})
        try:
            with part(0.6 * done / len(pairs), 0.6 * (done + 1) / len(pairs)):
                loops.append(tune_controller(saved, pair, tuning, None, inner))
        except Problem as problem:
            refusals.append(f"{saved.channels[pair.target].name} {NOT_TUNED} {problem}")
            if cascade:
                break
    try:
        with part(0.6, 1):
            return loops if cascade else _together(loops, [])
    except Problem as problem:
        refusals.append(str(problem))
        return []


def _together(loops: list[SavedController], beside: list[Controller]) -> list[SavedController]:
    if not loops:
        return loops
    found = tuned_together(list(map(design_for, loops)), [own.controller for own in loops], beside)
    return [replace(own, controller=new) for own, new in zip(loops, found, strict=True)]


def loops_of(saved: SavedModel, held: tuple[float, ...] | None = None) -> list[Pair]:
    """Those that can be closed together, a cascade's inner one first; at least the usual one.

    The other inputs are as `held`, or as they usually were.
    """
    saved = graded(saved)
    usual = usual_pair(saved)
    pairs = paired_loops(saved.model, np.array(usual.held), saved.trained.evidence) or [usual]
    if (between := _inner_output(saved)) is not None:
        targets = sorted(saved.model.targets, key=lambda target: target != between)
        pairs = [replace(usual, target=target) for target in targets]
    return [replace(pair, held=held or usual.held) for pair in pairs]


@lru_cache(maxsize=8)
def _inner_output(saved: SavedModel) -> int | None:
    if (len(actuators(saved.channels)), len(saved.model.targets)) != (1, 2):
        return None
    point = np.array(saved.pair.held) if saved.pair else saved.model.scaling.centre
    return inner_output(saved.model, point, saved.pipeline.signals(saved.dataset))


def siblings(saved: SavedModel, project: Project) -> list[SavedModel]:
    """The models that one fit made of the separate loops in an export, this one among them."""
    found = {saved.channels[saved.model.targets[0]].name: saved}
    for other in project.models:
        if (other.created, other.dataset.logged) == (saved.created, saved.dataset.logged):
            taken = {
                channel.name
                for own in found.values()
                for channel in own.channels
                if channel.role != "disturbance"
            }
            if not taken & {channel.name for channel in other.channels}:
                found[other.channels[other.model.targets[0]].name] = other
    return sorted(found.values(), key=lambda own: own.dataset.used)


def newest_controller(project: Project, saved: SavedModel, target: int) -> SavedController | None:
    """Of one of the model's outputs."""
    own = (each for each in reversed(project.controllers) if each.model.model is saved.model)
    return next((each for each in own if each.controller.pair.target == target), None)


def comparison_of(saved: SavedController, project: Project, rule: str = "simc") -> Comparison:
    """At the controller's usual operating point, with the project's other loops closed."""
    with part(0, 0.3):
        design = design_for(saved)
    with part(0.3, 1):
        return compare(design, saved.controller, None, rule, others_of(saved, project))


def with_entered_gains(
    design: Design, controller: Controller, gains: Sequence[Gains]
) -> Controller:
    """The user's own in each row. What tuning had to say about its gains no longer holds."""
    changed = design.with_gains(controller, gains)
    return replace(changed, entered=True, fixed=None, notes=design.notes)


def known_facts(project: Project, saved: SavedModel, pair: Pair) -> dict[str, Value]:
    """The spans, limits and scan time last given for the pair's channels in the same data."""
    channels = saved.model.channels
    facts = {key: NEW_LOOP.values()[key] for key in (*SENSOR_FACTS, *ACTUATOR_FACTS)}
    outer = _inner_output(saved) not in (None, pair.target)
    for earlier in project.controllers:
        controller = earlier.controller
        if _same_data(earlier.model, saved):
            keys: tuple[str, ...] = (
                SENSOR_FACTS if controller.output == channels[pair.target] else ()
            )
            if controller.inner:  # its actuator is the inner set point
                keys += ACTUATOR_FACTS if keys else ()
            elif controller.input == channels[pair.driver] and not outer:
                keys += ACTUATOR_FACTS
            facts |= {key: getattr(controller.tuning, key) for key in keys}
    return facts


def keeping_present(
    tuned: SavedController, project: Project, shown: SavedController | None = None
) -> SavedController:
    """With the present gains that the user entered for the same loop of the same data.

    They are those of the `shown` controller if that is of this loop, and otherwise the newest.
    """

    def same_loop(other: SavedController) -> bool:
        channels = [(saved.controller.input, saved.controller.output) for saved in (other, tuned)]
        return channels[0] == channels[1] and _same_data(other.model, tuned.model)

    for earlier in [shown] if shown and same_loop(shown) else reversed(project.controllers):
        if same_loop(earlier) and earlier.controller.present_entered:
            return replace(tuned, controller=with_present_of(earlier.controller, tuned.controller))
    return tuned


def with_present_of(earlier: Controller, controller: Controller) -> Controller:
    """Entered numbers stay as they were typed when only a span is corrected."""
    present = earlier.present
    before = present_terms(earlier)
    after = present_terms(controller)
    if present and earlier.present_entered and before.block.habits == after.block.habits:
        spans = [(terms.block.span, terms.block.output_span) for terms in (before, after)]
        if spans[0] != spans[1] and not (before.missing or after.missing):
            present = after.gains(before.numbers(present))
    return replace(controller, present=present, present_entered=earlier.present_entered)


def loops_beside(saved: SavedController, project: Project) -> list[SavedController]:
    """This controller and the newest of each other loop on its model, in the outputs' order."""
    chosen = [saved]
    for other in reversed(project.controllers):
        ends = other.controller.input, other.controller.output
        clashes = any({own.controller.input, own.controller.output} & {*ends} for own in chosen)
        if other.model.model is saved.model.model and not clashes:
            chosen.append(other)
    return sorted(chosen, key=lambda own: own.controller.pair.target)


def others_of(saved: SavedController, project: Project) -> list[Controller]:
    """The controllers of the `loops_beside` it."""
    return [own.controller for own in loops_beside(saved, project) if own is not saved]


def coupled_with(saved: SavedController, project: Project) -> list[Controller]:
    """Those of the others that move another actuator, and so are no part of its cascade."""
    driver = saved.controller.pair.driver
    return [own for own in others_of(saved, project) if own.pair.driver != driver]


def _same_data(one: SavedModel, other: SavedModel) -> bool:
    """It may have been edited in between, or have gained calculated channels."""
    alike = map(operator.eq, one.dataset.logged, other.dataset.logged)
    return one.dataset.name == other.dataset.name and all(alike)


def require_usable(saved: SavedModel, pair: Pair) -> None:
    """Raises the reason why the log supports no controller for the pair."""
    grade = grade_of(saved)
    if grade.level == "unusable" and not saved.model.inverse:
        test = next_test(saved) if grade.wants_a_test else None
        remedy = f" {test.description}" if test else ""
        raise Problem(f"'{saved.name}' is unusable, so it is not tuned on. {grade.causes}{remedy}")
    evidence = saved.trained.evidence
    if evidence:
        signals = saved.pipeline.signals(saved.dataset)
        faults = loop_faults(saved.model, signals, evidence, pair)
        if faults:
            raise Problem(" ".join(faults))


def _sensor(saved: SavedModel, pair: Pair) -> Sensor:
    """From the rows as logged: a block sees its sensor without our resampling and filters."""
    uses: tuple[Use, ...] = ("training", "validation")
    stretches = (
        stretch for use in uses for stretch in saved.pipeline.stretches(saved.dataset, use)
    )
    sensor = find_sensor([stretch.values[:, pair.target] for stretch in stretches])
    # A quick plant's own motion looks like noise, but what the model predicts is none.
    name = saved.channels[pair.target].name
    errors = [s.rmse for s in saved.scores if (s.channel, s.horizon) == (name, 1) and s.use in uses]
    return replace(sensor, noise=min(sensor.noise, max(errors, default=sensor.noise)))

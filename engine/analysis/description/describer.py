"""Describes a model of any kind, and gives the other plants that its data leaves plausible.

Intervals, bands and tuning all take those from here. They come from the first source that has any:
the model's own fit (`Model.plausible`); for a linear model, the fit of a process model that
explains the whole log; or else a regression of the free-run residuals (`model_error`). To those
come the witnesses: the other fits that the log does not reject. Their spread is the interval.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import cycle, islice

import numpy as np

from engine.analysis.description.low_order import (
    EXACT,
    POOR,
    LowOrder,
    as_integrator,
    linearization_of,
    reduce,
    shown_samples,
)
from engine.analysis.description.model_error import DRAWS, ModelError, estimate_error
from engine.analysis.description.motion import MotionExperiments
from engine.analysis.description.pairs import Description
from engine.analysis.dynamics.curve import Equilibrium
from engine.analysis.dynamics.equilibrium import equilibria, in_range
from engine.analysis.dynamics.pair import Pair
from engine.base.arrays import Array, thinned
from engine.base.progress import report
from engine.data.diagnosis.operation import whole_runs, without_shutdowns
from engine.data.signals import Record, Signals
from engine.models.linearization import Linearization
from engine.models.model import Model
from engine.models.path import Path
from engine.training.evidence import Evidence

_MOST_RECORDS = 8
_MOST_SAMPLES = 200_000
_MOST_REDUCED_DRAWS = 1200  # over all pairs
_WITNESS_DRAWS = 24
_TOLERANCES = 0.002, 0.03  # the least and the most mismatch that simplicity may cost


class Describer:
    """Describes a model's pairs, in the light of the data that it was trained on."""

    def __init__(self, model: Model, signals: Signals, evidence: Evidence | None = None) -> None:
        """`evidence` may tell of an integrator that friction hides, and of plausible plants."""
        self.evidence = evidence
        self.model = model
        self.signals = without_shutdowns(whole_runs(signals))
        pairs = len(model.drivers) * len(model.targets)
        self._count = min(max(_MOST_REDUCED_DRAWS // pairs, 40), DRAWS)
        self._alternatives = model.plausible(self._count)
        # The data cannot tell a longer lag from an integrator. A fit that tells of alternatives has
        # weighed the two already, and is overruled only in a clear case.
        longest = max(len(record.values) for record in self.signals.training)
        self._duration = longest * model.sample_time
        self.horizon = self._duration * (3 if self._alternatives else 1)
        if evidence and evidence.response == "settles":
            self.horizon *= 10
            self._duration = math.inf
        self.linear = is_linear(model)
        self.point = usual_point(model, self._values)
        self._outputs: dict[int, tuple[list[Description], ModelError | None]] = {}
        self._first_formula = cache(self.sketch)
        self._sure_of_sign = cache(
            lambda *pair: not evidence or evidence.sure_of_sign(self.point, *pair)
        )
        self._linear_formulas: dict[tuple[Model, int, int, bool], list[Path]] = {}
        self._usual: dict[tuple[int, int], Description] = {}

    def all_pairs(self) -> list[Description]:
        """At the usual operating point, by output and then by input."""
        pairs = [(driver, target) for target in self.model.targets for driver in self.model.drivers]
        found: list[Description] = []
        for driver, target in pairs:
            report("Describing")
            found.append(self.usual(driver, target))
        return found

    def usual(self, driver: int, target: int) -> Description:
        """At the usual operating point; a mechanism at its usual speed."""
        if (driver, target) not in self._usual:
            found = self._usual_formula(driver, target)
            self._usual[driver, target] = replace(
                self._with_draws(found), dry_friction=self._friction(found)
            )
        return self._usual[driver, target]

    def at(
        self, driver: int, target: int, point: Array, transfer: Linearization, like: Description
    ) -> Description:
        """At an equilibrium, with its linearization. `like` describes a point nearby."""
        if self.linear:
            return replace(self.usual(driver, target), point=point)
        return self._with_draws(self.formula_at(driver, target, point, transfer, like))

    def formula_at(
        self,
        driver: int,
        target: int,
        point: Array,
        transfer: Linearization,
        like: Description | None = None,
    ) -> Description:
        """Like `at`, but without the draws, which take longer."""
        usual = self._usual_formula(driver, target)
        if self.linear:
            return replace(usual, point=point)
        if own := self.model.process_path(point, driver, target):
            low_order = LowOrder(as_integrator(own, self.horizon), 0.0)
        else:
            tolerance = max(usual.low_order.mismatch, _TOLERANCES[0])
            nearby = LowOrder((like or usual).path, usual.low_order.mismatch)
            low_order = reduce(transfer, self.horizon, tolerance, nearby)
        samples = shown_samples(transfer, self.horizon)
        return Description(self.model, driver, target, point, transfer, low_order, samples)

    def plausible_plants(self, pair: Pair, rest: Equilibrium, count: int) -> list[Linearization]:
        """For tuning: `count` of the plants that the intervals at an equilibrium are made of.

        As many more come from each witness. A black box also gets those of the process model if
        the log was taken under feedback or of an integrator, where a slope at rest says little.
        """
        channels = pair.driver, pair.target
        models = list(self.model.plausible(count))
        evidence = self.evidence
        others = self._witnesses(pair.target)
        if evidence and not self._alternatives and evidence.model is not self.model:
            settles = evidence.model.linearize(rest.values, *channels).stable
            if evidence.complete or evidence.loop(*channels) or not settles:
                others.append(evidence.model)
        for other in dict.fromkeys(others):
            models += [other, *other.plausible(count)]
        plants = [model.linearize(rest.values, *channels) for model in models]
        if self._alternatives:
            return plants
        found = self._usual_formula(*channels)
        if not found.in_motion:
            found = self.formula_at(*channels, rest.values, rest.transfer)
        # The draws vary the formula, and say nothing of a plant that it only sketches.
        if self._from_evidence(found) or found.low_order.mismatch > POOR:
            return plants
        draws = self._with_own_draws(found).draws
        chosen = np.arange(len(draws))[thinned(len(draws), count)]
        return plants + [linearization_of(draws[at], self.model.sample_time) for at in chosen]

    def moving(self, motion: MotionExperiments, level: float, like: Description) -> Description:
        """In steady motion under the input `level`. `like` describes a speed nearby."""
        usual = self.usual(motion.driver, motion.target)
        if self.linear:
            return replace(usual, point=motion.point_at(level))
        found = _in_motion(motion, level, like.path)
        return replace(self._with_draws(found), dry_friction=usual.dry_friction)

    def usual_level(self, driver: int) -> float:
        """An input under which an integrating output moves about as fast as it often did."""
        moves = self._values[:, driver] - self.point[driver]
        side = 1 if moves.max() >= -moves.min() else -1
        return float(self.point[driver] + side * np.quantile(abs(moves), 0.75))

    def motion(self, description: Description, point: Array | None = None) -> MotionExperiments:
        """Experiments with an integrating pair, through `point` or else the usual one."""
        through = self.point if point is None else point
        pair = description.driver, description.target
        return MotionExperiments(
            self.model, *pair, through, description.samples + self.model.memory
        )

    def error(self, target: int) -> ModelError | None:
        """How far the plant may be from one output of the model. None if that is unknown."""
        return self._simplified(target)[1]

    def _usual_formula(self, driver: int, target: int) -> Description:
        if self._alternatives:  # its formula is not simplified, so the residuals need not be known
            return self._first_formula(driver, target)
        return self._simplified(target)[0][self.model.drivers.index(driver)]

    def sketch(self, driver: int, target: int, tolerance: float = 0.01) -> Description:
        """Like `usual`, but without the draws, which take longer."""
        transfer = self.model.linearize(self.point, driver, target)
        shown = self.evidence.model.linearize(self.point, driver, target) if self.evidence else None
        integrates = bool(shown and shown.integrating)
        horizon = self.horizon / 10 if integrates else self.horizon
        if self._alternatives:
            exact = _exact_formula(self.model, self.point, driver, target)
            low_order = replace(exact, path=as_integrator(exact.path, horizon))
        else:
            low_order = reduce(transfer, horizon, tolerance)
        samples = shown_samples(transfer, horizon)
        found = Description(self.model, driver, target, self.point, transfer, low_order, samples)
        if self.linear or not (found.path.integrates or integrates):
            return found
        if shown and integrates:  # a standstill's lag says nothing of that in motion
            samples = shown_samples(shown, math.inf)
        motion = self.motion(replace(found, samples=samples))
        moving = _in_motion(motion, self.usual_level(driver), found.path)
        return moving if moving.path.acts and moving.mismatch < 2 * POOR else found

    def _simplified(self, target: int) -> tuple[list[Description], ModelError | None]:
        """Each driver's sketch, without detail that is lost in the uncertainty; and that."""
        if target not in self._outputs:
            first = [self._first_formula(driver, target) for driver in self.model.drivers]
            error = self._estimate(first)
            sketches = first
            if error and not self._alternatives:
                sketches = [
                    self.sketch(found.driver, target, _tolerance(found, error)) for found in first
                ]
            if any(
                a.basis.structure != b.basis.structure for a, b in zip(sketches, first, strict=True)
            ):
                error = self._estimate(sketches)
            self._outputs[target] = sketches, error
        return self._outputs[target]

    def _estimate(self, sketches: list[Description]) -> ModelError | None:
        if self.model.inverse:
            return None
        return estimate_error(sketches, self._free_runs, self.linear)

    def _witnesses(self, target: int) -> list[Model]:
        return self.evidence.witnesses_of(self.model, target) if self.evidence else []

    def _with_draws(self, found: Description) -> Description:
        """Its own, and a quarter as many from each witness."""
        found = replace(self._with_own_draws(found), duration=self._duration)
        path = found.path
        if not (self.evidence and path.acts) or found.modal:
            return found
        channels = found.driver, found.target
        # No open-loop log has rested where the plant is unstable.
        shown = (
            self.evidence.loops or not self.evidence.model.linearize(found.point, *channels).stable
        )
        disputed = (path.unstable and not shown) or self.evidence.starts_midway
        draws = list(found.draws)
        count = max(len(draws) // 4, 1)
        for other in self._witnesses(found.target):
            if other.plausible(1):
                paths = self._witness_formulas(other, found)
            elif found.in_motion:
                continue
            else:
                transfer = other.linearize(found.point, *channels)
                like = found.low_order
                paths = [reduce(transfer, self.horizon, _TOLERANCES[1], like).path]
            disputed |= paths[0].acts and paths[0].direction != path.direction
            disputed |= other is self.evidence.model and not self._sure_of_sign(*channels)
            draws += islice(cycle(paths), count)
        return replace(found, draws=tuple(draws), disputed=disputed)

    def _witness_formulas(self, other: Model, found: Description) -> list[Path]:
        """A process model's and its alternatives'. A linear one's hold all along a sweep."""
        key = other, found.driver, found.target, found.path.integrates
        if key in self._linear_formulas:
            return self._linear_formulas[key]
        paths = [self._formula_of(own, found) for own in (other, *other.plausible(_WITNESS_DRAWS))]
        if is_linear(other):
            self._linear_formulas[key] = paths
        return paths

    def _formula_of(self, other: Model, found: Description) -> Path:
        """A process model's, in the terms of `found`."""
        horizon = self.horizon / 30 if found.path.integrates else math.inf
        exact = _exact_formula(other, found.point, found.driver, found.target)
        return as_integrator(exact.path, horizon)

    def _with_own_draws(self, found: Description) -> Description:
        alternatives = self._alternatives or self._from_evidence(found)
        if alternatives and found.path.acts:
            draws = []
            for other in alternatives:
                report("Finding intervals")
                draws.append(self._formula_of(other, found))
            return replace(found, draws=tuple(draws))
        error = self.error(found.target)
        if error is None:
            return found
        modes = error.plausible_modes(found.driver, found.modal.paths) if found.modal else ()
        plausible = error.plausible(found.point, found.driver, found.basis)
        return replace(found, draws=plausible, mode_draws=modes)

    def _from_evidence(self, found: Description) -> Sequence[Model]:
        """A process model that explains the whole log tells more than the residuals do."""
        evidence = self.evidence
        if (
            not (evidence and evidence.complete and self.linear)
            or found.modal
            or self.model.inverse
        ):
            return ()
        flat = evidence.model.linearize(found.point, found.driver, found.target).flat
        return () if flat else evidence.model.plausible(self._count)

    def _friction(self, found: Description) -> tuple[float, ...]:
        if not found.path.integrates:
            return ()
        scaling = self.model.scaling
        ends = scaling.low[found.driver], scaling.high[found.driver]
        levels = np.linspace(ends[0], ends[1], 12)
        motion = self.motion(found)
        value = motion.dry_friction(levels)
        if not value > 0.005 * (ends[1] - ends[0]):
            return ()
        others = (replace(motion, model=other) for other in self._alternatives[::5])
        return value, *(other.dry_friction(levels) for other in others)

    @cached_property
    def _values(self) -> Array:
        return np.concatenate([record.values for record in self.signals.training])

    @cached_property
    def _free_runs(self) -> list[tuple[Record, Array]]:
        records = sorted(self.signals.training, key=lambda record: -len(record.values))
        initial = max(self.model.memory, 1)
        runs = []
        room = _MOST_SAMPLES
        for record in records[:_MOST_RECORDS]:
            part = Record(record.values[:room], record.measured[:room])
            if len(part.values) > initial:
                runs.append((part, self.model.simulate(part.values, initial)))
                room -= len(part.values)
        return runs


def _exact_formula(model: Model, point: Array, driver: int, target: int) -> LowOrder:
    if own := model.process_path(point, driver, target):
        return LowOrder(own, 0.0)
    return reduce(model.linearize(point, driver, target), math.inf, EXACT)


def _tolerance(sketch: Description, error: ModelError) -> float:
    """The mismatch that the uncertainty of the gain hides."""
    gains = [draw.gain for draw in error.plausible(sketch.point, sketch.driver, sketch.basis)]
    doubt = np.std(gains) / abs(sketch.path.gain) if gains and sketch.path.gain else 1.0
    return float(np.clip(0.2 * doubt, *_TOLERANCES))


def _in_motion(motion: MotionExperiments, level: float, like: Path) -> Description:
    low_order = motion.low_order(level, like)
    transfer = linearization_of(low_order.path, motion.model.sample_time)
    pair = motion.model, motion.driver, motion.target
    samples = shown_samples(transfer, math.inf)
    return Description(*pair, motion.point_at(level), transfer, low_order, samples, in_motion=True)


def usual_point(model: Model, values: Array) -> Array:
    """At rest with the inputs at their medians, or else with an output at its median."""
    held = np.median(values, axis=0)
    choices = [model.targets]
    for target in model.targets:
        others = [other for other in model.targets if other != target]
        choices += [[driver, *others] for driver in model.drivers[:4]]
    choices.append(model.drivers[: len(model.targets)])
    for free in choices:
        if len(free) < len(model.targets):
            continue
        for point in equilibria(model, held, free)[:1]:
            if in_range(model, point, 0.25).all():
                return np.asarray(point)
    return np.asarray(held)


def is_linear(model: Model) -> bool:
    """Whether it has the same linearization all over its range."""
    low = model.scaling.low
    shares = np.random.default_rng(0).uniform(size=(6, len(low)))
    shares[:2] = [[0.05], [0.95]]
    points = low + shares * (model.scaling.high - low)
    for target in model.targets:
        first, *others = (model.linearize(point, model.drivers[0], target) for point in points)
        for other in others:
            for name in "ABCD":
                if not np.allclose(getattr(first, name), getattr(other, name), 1e-7, 0):
                    return False
    return all(model.region_count(index) == 1 for index in range(len(model.targets)))

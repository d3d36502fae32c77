"""The hypotheses from which descents start. All heed what the user has settled."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from engine.models.process.path import NO_EFFECT, Path
from engine.training.process.guesses import SIMPLER, alike, counterpart, guesses, inverse_responses
from engine.training.process.likelihood import Evaluation, Hypothesis, Likelihood
from engine.training.process.options import NONLINEARITIES
from engine.training.process.scans import scan_dead_times, scan_swing, strongest_cycles


class Starts:
    """For one output. Most methods vary the leading hypothesis, or its path from one input."""

    def __init__(
        self, likelihood: Likelihood, start: str, criterion: Callable[[Evaluation], float]
    ) -> None:
        """`start` is the option of that name."""
        self._likelihood = likelihood
        self._data = likelihood.data
        self._criterion = criterion
        segments = len(self._data.bounds) - 1
        restings = {"auto": (segments, 1, 0), "rest": (segments,), "estimated": (0,)}[start]
        self._restings = tuple(dict.fromkeys(restings))
        self._columns = range(len(likelihood.givens))
        self._slow = math.log(self._data.span / 4)
        self._without_drift: dict[int, Path] = {}  # each input's best path if there is no drift

    def no_effect(self) -> list[Hypothesis]:
        """A drift, a drift with a load, and a drift with a trend."""
        nothing = tuple(self._path(column, NO_EFFECT) for column in self._columns)
        drifting = Hypothesis(nothing, (self._slow, 0.0), self._restings[0])
        loaded = replace(drifting, noise=(self._slow, 0.0, 1.0, -2.0))
        return [drifting, loaded, replace(drifting, trend=True)]

    def slow_cycle(self) -> Hypothesis:
        """Such as the course of a day, which a resonance that was not at rest could mimic."""
        return replace(self.no_effect()[0], ripples=(strongest_cycles(self._data.output),))

    def all_at_once(self) -> Iterator[Hypothesis]:
        """Slow paths may stand out from a drift only together."""
        slow = self._data.span / 4
        shapes = (
            ("lag", slow),
            ("lag", self._data.span / 30),
            ("two lags", slow),
            ("integrator", 1.0),
        )
        for structure, lag in shapes:
            if all(structure in given.structures for given in self._likelihood.givens):
                values = {"lag": lag, "second_lag": lag / 8, "dead_time": 1 + lag / 20}
                paths = tuple(self._path(column, structure, **values) for column in self._columns)
                yield from (Hypothesis(paths, (self._slow, -4.0), own) for own in self._restings)

    def all_integrating(self, leader: Hypothesis) -> Iterator[Hypothesis]:
        """Slow lags from several inputs become integrators together, or not at all."""
        paths = tuple(
            self._path(column, "integrator", dead_time=path.dead_time if path.acts else 0.5)
            for column, path in enumerate(leader.paths)
        )
        for resting in self._restings:
            for noise in (leader.noise, (self._slow + 2, -3.0, self._slow, -4.0)):
                yield Hypothesis(paths, noise, resting)

    def scanned(self, leader: Hypothesis, column: int) -> Iterator[Hypothesis]:
        """The simplest structures at their best dead times, under several disturbances."""
        allowed = self._likelihood.givens[column].structures
        without = leader.with_path(column, self._path(column, NO_EFFECT))
        simplest = [name for name in allowed if name in ("lag", "integrator")] or [allowed[0]]
        ringing = [name for name in allowed if name == "resonance"]
        # A ripple that was found first may be the plant's own ringing.
        calm = replace(without, noise=(self._slow, -8.0), ripples=())
        for others in (calm, replace(calm, noise=(self._slow, -1.0)), without):
            for structure in dict.fromkeys([*simplest, *(ringing if others is calm else ())]):
                shape = self._path(column, structure, damping=0.15)
                for path in scan_dead_times(self._likelihood, others, column, shape):
                    self._without_drift.setdefault(column, path)
                    found = others.with_path(column, path)
                    starts = [replace(found, resting=resting) for resting in self._restings]
                    yield min(
                        starts, key=lambda own: self._criterion(self._likelihood.evaluate(own))
                    )

    def richer(
        self, base: Hypothesis, column: int, structure: str, simpler: Path
    ) -> Iterator[Hypothesis]:
        """A structure, from the fit of a simpler one."""
        sources = [(base, simpler)]
        # A single lag may fit only the start of a response, and leave the rest to drift.
        if "lag" in SIMPLER.get(structure, ()) and not alike(self._without_drift[column], simpler):
            sources.append((replace(base, noise=(self._slow, -5.0)), self._without_drift[column]))
        for hypothesis, path in sources:
            for values in guesses(structure, path, self._data.span):
                yield hypothesis.with_path(column, self._path(column, structure, **values))
        if structure == "two lags and zero":
            yield self.inverse_response(base, column, simpler)

    def inverse_response(self, base: Hypothesis, column: int, dip: Path) -> Hypothesis:
        """The best of a grid that takes a path to be only the first dip."""
        calm = replace(base, noise=(self._slow, -5.0))
        starts = [
            calm.with_path(column, self._path(column, "two lags and zero", **values))
            for values in inverse_responses(dip, self._data.span)
        ]
        return min(starts, key=lambda own: self._likelihood.evaluate(own).squares)

    def counterparts(self, leader: Hypothesis, column: int) -> Iterator[Hypothesis]:
        """See `guesses.counterpart`."""
        if other := counterpart(leader.paths[column]):
            yield leader.with_path(column, self._path(column, other[0], **other[1]))

    def nonlinear(self, leader: Hypothesis, column: int, servo: Hypothesis) -> Iterator[Hypothesis]:
        """Friction or a dead zone in the best servo, if the input has more than two levels."""
        fixed = self._likelihood.givens[column].fixed
        inputs = self._data.inputs[column]
        if len(set(inputs[:: max(len(inputs) // 200, 1)].tolist())) < 3:
            return
        if not (leader.paths[column].integrates or self._data.under_feedback):
            return
        path = servo.paths[column]
        path = path.changed({"rest_input": float(inputs.mean()), "lag": max(path.lag, 2.0)})
        path = path.changed({name: fixed[name] for name in ("rest_input", "lag") if name in fixed})
        for name in [name for name in NONLINEARITIES if name not in fixed]:
            for size in (0.2, 0.6):
                guess = path.changed({name: size * float(inputs.std())})
                yield replace(leader, noise=servo.noise).with_path(column, guess)

    def without(self, leader: Hypothesis, column: int) -> Iterator[Hypothesis]:
        """With a rough or a smooth drift in place of one input's path."""
        dropped = leader.with_path(column, self._path(column, NO_EFFECT))
        for resting in dict.fromkeys([leader.resting, self._restings[0]]):
            for noise in (leader.noise[:2], (self._slow, -4.0, self._slow, -8.0)):
                yield replace(dropped, noise=noise, resting=resting)

    def other_drifts(self, leader: Hypothesis) -> list[Hypothesis]:
        """With a load if it has none, and otherwise without."""
        time, variance = leader.noise[:2]
        noises: list[tuple[float, ...]] = [(time, variance), (self._slow, -5.0)]
        if len(leader.noise) == 2:
            quick = time, variance - 1, 1.5, variance - 3
            noises = [quick, (time, variance, self._slow, variance - 9)]
        return [replace(leader, noise=noise) for noise in noises]

    def other_restings(self, leader: Hypothesis) -> list[Hypothesis]:
        """With other segments at rest."""
        return [replace(leader, resting=own) for own in self._restings if own != leader.resting]

    def rippled(self, leader: Hypothesis, cycles: float) -> list[Hypothesis]:
        """With one more tone, which the drift may have been standing in for."""
        rippled = replace(leader, ripples=(*leader.ripples, cycles))
        return [rippled, replace(rippled, noise=(self._slow, -3.0))]

    def swinging(self, best: Evaluation) -> Iterator[Hypothesis]:
        """Under feedback, a swing that the disturbance's model lacks would distort the plant's."""
        leader = best.hypothesis
        if leader.swing:
            return
        if lag := scan_swing(best):
            yield replace(leader, swing=(math.log(lag), -2.0, -1.0))
        for column, path in enumerate(leader.paths):
            if "damping" in path.names and self._data.under_feedback:
                ringing = leader.with_path(column, path.changed({"damping": 0.3}))
                yield replace(ringing, swing=(math.log(path.lag), -1.2, -0.1))

    def _path(self, column: int, structure: str, **values: float) -> Path:
        given = self._likelihood.givens[column]
        values.setdefault("rest_input", float(self._data.inputs[column, 0]))
        for name in given.required if structure != NO_EFFECT else ():
            values.setdefault(name, 0.1)
        return Path(structure, **(values | dict(given.fixed) | {"gain": 1.0}))

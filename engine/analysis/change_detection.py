"""Whether a new log shows that the plant has changed, and the fewest changes that explain it.

    free-run error = Σ amount_i · effect_i + the model's own doubts + a start + drift + noise

An effect is the derivative of the free run by one `Change`. The doubts are those of the model's
bands, and some of each effect: no plant is the same on two days, and a model that misses a tenth of
its own log may miss a gain by as much on another signal. Each amount has a spike-and-slab prior
(Mitchell and Beauchamp, 1988), and the likeliest set of changes is found by Gauss-Newton steps.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from engine.analysis.description.model_error import DriftRegression, half_range
from engine.analysis.validation.bands import Uncertainty
from engine.base.arrays import Array, Mask
from engine.base.errors import Problem
from engine.base.progress import report
from engine.data.signals import Signals
from engine.models.model import Model
from engine.training.changes import Change, changed, possible_changes
from engine.training.comparison import compared_runs

# Standard deviations. Those of an offset and of a start are in half the channel's range.
_IF_CHANGED = 0.4
_FROM_DAY_TO_DAY = {"gain": 0.015, "offset": 0.015, "lag": 0.025, "dead time": 0.1}
_START = 0.3
_SURPRISE = 4.0  # in deviance, of each change: odds of 1 to 7
_RARER = 2.0  # more for an input's, or a dead time's
_NUDGE = 0.01
_ROUNDS = 5
_MOST_RUNS = 8
_MOST_ROWS = 2000  # after averaging
_MOST_DOUBTS = 20
_UNEXPLAINED = 2.0  # times the error that the bands expect


@dataclass(frozen=True, eq=False)
class Finding:
    """What a new log says about the plant behind a model."""

    model: Model  # as it was
    amounts: Mapping[Change, float]  # empty if the plant has not changed
    resolution: float  # the change of gain that would have stood out
    excess: float  # the error that is left, over that which the model's bands expect

    @property
    def description(self) -> str:
        """In a sentence or two."""
        if self.amounts:
            text = f"The plant has changed: {', '.join(self._in_words())}."
        elif self.resolution < 1:
            text = (
                "The log shows no change in the plant. A gain that differed by "
                f"{self.resolution:.0%} would have stood out."
            )
        else:
            text = "The log cannot tell whether the plant is the same. Make larger steps."
        if self.excess > _UNEXPLAINED:
            text += (
                f" The error that is left is {self.excess:.1f} times the usual one, so something "
                "else differs too, or disturbed the test. Test the whole range, and fit again."
            )
        return text

    def _in_words(self) -> Iterator[str]:
        model = self.model
        for change, amount in self.amounts.items():
            channel = model.channels[change.column]
            is_output = change.column in model.targets
            if change.quantity == "offset":
                # With a gain, the offset alone would be that at zero, which may be far away.
                gain = self.amounts.get(Change("gain", change.column), 0.0)
                middle = (model.scaling.low + model.scaling.high)[change.column] / 2
                shift = amount + gain * middle
                if (
                    gain
                    and abs(shift) < _FROM_DAY_TO_DAY["offset"] * half_range(model)[change.column]
                ):
                    continue
                size = f"{abs(shift):.3g} {channel.unit}".strip()
                way = f"{'higher' if shift > 0 else 'lower'}{' in mid-range' if gain else ''}"
                yield f"'{channel.name}' {'' if is_output else 'acts as if '}{size} {way}"
                continue
            whose = f" {'of' if is_output else 'from'} '{channel.name}'"
            ways = ("lower", "higher") if change.quantity == "gain" else ("shorter", "longer")
            alone = is_output and len(model.targets) == 1
            yield f"{change.quantity}{'' if alone else whose} {abs(amount):.0%} {ways[amount > 0]}"


def detect_changes(uncertainty: Uncertainty, signals: Signals) -> Finding:
    """`signals` hold the new log as their training records."""
    return _Detection(uncertainty, signals).finding()


class _Detection:
    """Amounts are vectors over the possible changes, in units of their prior's deviation."""

    def __init__(self, uncertainty: Uncertainty, signals: Signals) -> None:
        model = self._model = uncertainty.model
        self._uncertainty = uncertainty
        self._initial = max(model.memory, 1)
        runs = sorted(compared_runs(signals) if signals.training else [], key=len, reverse=True)
        self._runs = [run for run in runs[:_MOST_RUNS] if len(run) > self._initial + 10]
        if not self._runs:
            raise Problem(f"The new log needs more than {self._initial + 10} unbroken samples.")
        if not any(np.ptp(run[:, model.drivers], axis=0).any() for run in self._runs):
            raise Problem("No input moves in the new log, so it cannot show a change. Make steps.")
        self._changes = possible_changes(model)
        self._ranges = half_range(model)
        self._units = _IF_CHANGED * np.array(list(map(self._unit, self._changes)))
        # A whole gain or time, or half a channel's range.
        sizes = [
            self._ranges[own.column] if own.quantity == "offset" else 1 for own in self._changes
        ]
        self._sizes = sizes / self._units
        common = [
            own.column in model.targets and own.quantity != "dead time" for own in self._changes
        ]
        self._surprises = _SURPRISE + _RARER * ~np.array(common)
        self._offsets = {
            at: self._changes.index(Change("offset", own.column))
            for at, own in enumerate(self._changes)
            if own.quantity == "gain"
        }
        self._one_step = uncertainty.runs_away
        self._measured = np.concatenate([run[self._initial :, model.targets] for run in self._runs])
        self._unchanged = self._estimates(np.zeros(len(self._changes)))
        if not np.isfinite(self._unchanged).all():
            raise Problem("The model diverges on the new log, so it cannot be updated. Fit again.")
        self._misfit = max(map(uncertainty.misfit, range(len(model.targets))))
        self._doubts = [self._doubts_of(index) for index in range(len(model.targets))]

    def finding(self) -> Finding:
        """Near one level, an input's gain passes for the output's, so each has its own descent."""
        model = self._model
        of_input = np.array([own.column in model.drivers for own in self._changes])
        gains = np.array([own.quantity == "gain" for own in self._changes])
        none = np.zeros(len(self._changes))
        descents = [self._descend(allowed, none) for allowed in (~of_input, of_input | ~gains)]
        resolution = max(descents[0][2], 4 * _FROM_DAY_TO_DAY["gain"])
        # A kink in the curve moves with the input's gain, and no slope leads there from afar.
        for at in np.flatnonzero(of_input & gains)[:1]:
            starts = np.outer([-0.4, 0.4], np.arange(len(none)) == at)
            descents += [self._descend(of_input | ~gains, start) for start in starts]
        vector = self._levelled(min(descents, key=lambda descent: descent[0])[1])
        squares = np.mean((self._measured - self._estimates(vector)) ** 2, axis=0)
        expected = np.mean([np.concatenate(own) ** 2 for own in self._half_widths()], axis=1) / 4
        excess = math.sqrt(np.max(squares / (expected + (0.01 * self._ranges[model.targets]) ** 2)))
        return Finding(model, self._amounts(vector), resolution, excess)

    def _levelled(self, vector: Array) -> Array:
        """With the offsets that suit a free run. Beside a drift, the fit hardly feels them."""
        if self._one_step or not vector.any():
            return vector
        errors = np.mean(self._measured - self._estimates(vector), axis=0)
        levelled = vector.copy()
        for index, target in enumerate(self._model.targets):
            at = self._changes.index(Change("offset", target))
            if vector[at] and not self._uncertainty.integrates(index):
                levelled[at] += np.nan_to_num(errors[index]) / self._units[at]
        return levelled

    def _unit(self, change: Change) -> float:
        """An offset must be able to undo what a gain does far from zero."""
        if change.quantity != "offset":
            return 1.0
        return math.hypot(self._ranges[change.column], self._model.scaling.centre[change.column])

    def _amounts(self, vector: Array) -> dict[Change, float]:
        pairs = zip(self._changes, (vector * self._units).tolist(), strict=True)
        return {change: amount for change, amount in pairs if amount}

    def _estimates(self, vector: Array) -> Array:
        report("Looking for changes")
        model = changed(self._model, self._amounts(vector))
        runs = (
            model.predict(run) if self._one_step else model.simulate(run, self._initial)
            for run in self._runs
        )
        return np.concatenate([run[self._initial :] for run in runs])

    def _free_runs(self) -> Iterator[Array]:
        for values, estimates in zip(self._runs, self._by_run(self._unchanged.T), strict=True):
            run = values[self._initial :].copy()
            run[:, self._model.targets] = estimates.T
            yield run

    def _half_widths(self) -> Iterator[list[Array]]:
        for index in range(len(self._model.targets)):
            yield [self._uncertainty.half_widths(run, index) for run in self._free_runs()]

    def _by_run(self, rows: Array) -> list[Array]:
        ends = np.cumsum([len(run) - self._initial for run in self._runs])
        return np.split(rows, ends[:-1], axis=-1)

    def _doubts_of(self, index: int) -> Array:
        """(any, samples): errors that are no change, each of one standard deviation."""
        size = _START * self._ranges[self._model.targets[index]]
        lag = self._uncertainty.lag(index)
        starts = np.zeros((len(self._runs), 2, len(self._measured)))
        for number, part in enumerate(self._by_run(starts)):
            elapsed = np.arange(part.shape[-1]) / lag
            part[number] = size * np.exp(-elapsed) * [elapsed**0, elapsed]
        rows = starts.reshape(-1, len(self._measured))
        if self._one_step:
            return rows
        doubts = np.hstack([self._uncertainty.deviations(run, index) for run in self._free_runs()])
        main = np.linalg.eigh(doubts @ doubts.T).eigenvectors[:, -_MOST_DOUBTS:]
        return np.vstack([rows, main.T @ doubts])

    def _descend(self, allowed: Mask, vector: Array) -> tuple[float, Array, float]:
        """The best set of the `allowed` changes: its deviance, amounts and resolution."""
        best = math.inf, vector, math.inf
        for done in range(_ROUNDS):
            linearized = self._linearized(vector)
            if linearized is None:
                break
            deviance, information, score = linearized
            if not vector.any():
                # Of the first output's gain, with its offset unknown.
                variance = np.linalg.inv(information[:2, :2] + 1e-6 * np.eye(2))[0, 0]
                best = deviance, vector, 4 * _IF_CHANGED * math.sqrt(variance)
            elif done:
                reached = deviance + self._cost(information, score, vector)
                best = min(best, (reached, vector, best[2]), key=lambda own: own[0])
            following = self._likeliest(information, score, allowed)
            if abs(following - vector).max() < _NUDGE / 5:
                break
            vector = following
        return best

    def _linearized(self, vector: Array) -> tuple[float, Array, Array] | None:
        """Amounts v have a deviance of d + vᵀ·information·v − 2·scoreᵀv. None if it diverges."""
        estimates = self._estimates(vector)
        nudges = _NUDGE * self._sizes
        effects = np.array([self._estimates(vector + own) - estimates for own in np.diag(nudges)])
        if not np.isfinite(effects).all():
            return None
        effects /= nudges[:, None, None]
        errors = self._measured - estimates + np.tensordot(vector, effects, 1)
        count = len(vector)
        deviance, information, score = 0.0, np.zeros((count, count)), np.zeros(count)
        for index, doubts in enumerate(self._doubts):
            own = effects[..., index]
            daily = [
                size
                * math.hypot(_FROM_DAY_TO_DAY[change.quantity], self._misfit)
                * (row if change.quantity == "offset" else row - row.mean())
                for change, size, row in zip(self._changes, self._sizes, own, strict=True)
            ]
            rows = np.vstack([own, daily, doubts, errors[:, index]])
            size = self._ranges[self._model.targets[index]]
            posterior = self._regression(rows / size, index).likeliest(np.ones(len(rows) - 1))
            precision = np.linalg.inv(posterior.root[:count] @ posterior.root[:count].T)
            pull = precision @ posterior.mean[:count]
            # The Savage-Dickey ratio leads from all changes to none.
            deviance += posterior.deviance + float(pull @ posterior.mean[:count])
            deviance -= np.linalg.slogdet(precision)[1]
            information += precision - np.eye(count)
            score += pull
        return deviance, information, score

    def _regression(self, rows: Array, index: int) -> DriftRegression:
        """On block averages. An integrator's errors pile up, so their changes are explained."""
        integrates = self._uncertainty.integrates(index) and not self._one_step
        factor = math.ceil(rows.shape[1] / _MOST_ROWS)
        if integrates:
            factor = max(factor, int(min(self._uncertainty.lag(index), rows.shape[1] / 100)))
        parts = []
        for part in self._by_run(rows):
            starts = np.arange(0, part.shape[1], factor)
            means = np.add.reduceat(part, starts, axis=1) / np.diff(starts, append=part.shape[1])
            parts.append(np.diff(means) if integrates else means)
        bounds = np.cumsum([0, *(part.shape[1] for part in parts)])
        return DriftRegression(
            np.ascontiguousarray(np.hstack(parts)), np.ones(bounds[-1], bool), bounds
        )

    def _cost(self, information: Array, score: Array, vector: Array) -> float:
        """What these amounts add to the deviance, with their prior and Occam's factor."""
        chosen = np.flatnonzero(vector)
        precision = information[np.ix_(chosen, chosen)] + np.eye(len(chosen))
        own = vector[chosen]
        brought = [offset for gain, offset in self._offsets.items() if vector[gain]]
        occam = (
            np.linalg.slogdet(precision)[1] + self._surprises[np.setdiff1d(chosen, brought)].sum()
        )
        return float(own @ precision @ own - 2 * score[chosen] @ own + occam)

    def _likeliest(self, information: Array, score: Array, allowed: Mask) -> Array:
        """By a local search that takes in or leaves out a few changes at a time."""

        # The level about which a gain has changed is unknown, so it brings its offset along.
        offsets = self._offsets

        def solved(chosen: frozenset[int]) -> Array:
            places = sorted(chosen | {offsets[at] for at in chosen if at in offsets})
            precision = information[np.ix_(places, places)] + np.eye(len(places))
            vector = np.zeros(len(score))
            vector[places] = np.linalg.solve(precision, score[places])
            return vector

        places = np.flatnonzero(allowed).tolist()
        sizes = range(5 if len(places) <= 10 else 3)
        moves = [frozenset(move) for size in sizes for move in combinations(places, size)]
        chosen = frozenset[int]()
        while True:
            report("Looking for changes")
            move = min(moves, key=lambda own: self._cost(information, score, solved(chosen ^ own)))
            if not move:
                return solved(chosen)
            chosen ^= move

"""The next plant test: steps of several sizes and lengths, within limits and a duration.

Long holds show the gain, and short ones the lags and the dead time. With a model, the levels
gather where its plausible plants disagree, and their order is Bayesian I-optimal: of the orders
that an exchange search tries, it leaves the least variance in a run over the whole range.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.dynamics.pair import Pair
from engine.analysis.grade.witnesses import is_structured
from engine.analysis.validation.bands import Uncertainty
from engine.base.arrays import Array, Frozen, thinned
from engine.base.durations import duration_text
from engine.base.errors import Problem
from engine.base.progress import report
from engine.data.diagnosis.operation import whole_runs, without_shutdowns
from engine.data.signals import Channel, Signals
from engine.models.linearization import Linearization
from engine.models.model import Model
from engine.training.evidence import Evidence
from engine.training.records import swing_length

Limits = Sequence[tuple[float, float]]  # the lowest and the highest value of each actuator

# In response times, each the plant's lag plus its dead time.
_USUAL_DURATION = 40
_LEAST_DURATION = 12  # unless the user asks for less
_HOLDS = 0.6, 4.0
_SETTLING = 4
_STEPS = 4, 200  # the fewest and the most
_MOST_ROWS = 20_000
_MOST_EXCHANGES = 200
_MOST_SIMULATED = 400_000  # samples, for each plausible plant
_SWEPT = 15  # levels at which the plausible plants are compared


@dataclass(frozen=True, eq=False)
class PlantTest(Frozen):
    """Steps of the actuators or, in automatic, of the set point."""

    channels: tuple[Channel, ...]  # what to move
    in_automatic: bool
    step: float  # seconds from one row to the next
    levels: Array  # (steps, channels)
    holds: Array  # (steps, channels), in whole rows; each column has the same sum
    advice: str = "Check that the plant can bear this."

    @property
    def values(self) -> Array:
        """(rows, channels): the signal."""
        pairs = zip(self.levels.T, self.holds.T, strict=True)
        return np.column_stack([np.repeat(levels, holds.astype(int)) for levels, holds in pairs])

    @property
    def time(self) -> Array:
        """Of each row."""
        return np.arange(len(self.values)) * self.step

    @property
    def description(self) -> str:
        """What to do, in a few sentences."""
        moves = " and ".join(
            f"'{channel.name}' from {levels.min():.4g} to {levels.max():.4g} {channel.unit}".strip()
            for channel, levels in zip(self.channels, self.levels.T, strict=True)
        )
        shortest, longest, whole = (
            duration_text(float(rows * self.step))
            for rows in (self.holds.min(), self.holds.max(), self.holds[:, 0].sum())
        )
        return (
            f"With the loop in {'automatic' if self.in_automatic else 'manual'}, step {moves}, and "
            f"keep the other inputs still. Make {len(self.levels) - 1} steps of several sizes, and "
            f"hold each for {shortest} to {longest}: {whole} in all. {self.advice}"
        )


def first_test(
    channels: Sequence[Channel], limits: Limits, settling_time: float, duration: float | None
) -> PlantTest:
    """Before there is any log, from a rough settling time."""
    _check(channels, limits)
    response = settling_time / _SETTLING
    step = 10.0 ** math.floor(math.log10(response / 10))
    middles = [(low + high) / 2 for low, high in limits]
    return _stairs(
        channels, limits, middles, step, response, duration or _USUAL_DURATION * response
    )


def design_test(
    model: Model,
    signals: Signals,
    evidence: Evidence,
    pair: Pair,
    limits: Limits = (),
    duration: float | None = None,
    uncertainty: Uncertainty | None = None,
) -> PlantTest:
    """Without `limits`, it stays within what the log has done. The `uncertainty` takes a second."""
    values = np.concatenate([own.values for own in without_shutdowns(whole_runs(signals)).training])
    step = signals.sample_time
    usual = np.array(pair.held)
    actuators = list(signals.actuators)
    channels = [signals.channels[column] for column in actuators]
    _check(channels, limits or [(0, 1)] * len(channels))
    # A linear fit may take a curve for a long lag, and a black box's slope at one point is unsure.
    if not (is_structured(model) and model.linearize(usual, pair.driver, pair.target).stable):
        model = evidence.model
    plant = model.linearize(usual, pair.driver, pair.target)
    loop = evidence.loop(pair.driver, pair.target)
    known = not plant.flat and (loop is None or loop.excited)
    # Steps that showed nothing may have been too short as well as too small.
    samples = max(swing_length(values[:, pair.target]), len(values) / 16)
    if known:
        paths = [model.linearize(usual, u, y) for u in actuators for y in signals.outputs]
        samples = max(_response_samples(own) for own in (plant, *paths) if not own.flat)
    if loop and not limits:  # the log shows how fast the set point can be followed
        samples = max(samples, swing_length(values[:, pair.target]) / 2)
    response = step * max(min(samples, len(values) / _SETTLING), 2)
    longest = max(step * len(values), _LEAST_DURATION * response)
    duration = duration or min(_USUAL_DURATION * response, longest)
    logged = list(zip(values.min(axis=0).tolist(), values.max(axis=0).tolist(), strict=True))
    given = bool(limits)
    limits = limits or [logged[column] for column in actuators]
    integrates = known and plant.integrating
    rests = usual[actuators]
    if integrates and len(signals.outputs) == 1 and pair.driver in actuators:
        for point in model.rest_points(usual[None], [pair.driver]):
            rests = point[actuators]
    lows, highs = np.transpose(limits)
    room = np.minimum(rests - lows, highs - rests)
    unstable = known and not (plant.stable or integrates)
    ramps = integrates and (room < 0.05 * (highs - lows)).any()
    if given and (unstable or ramps):
        levels = ", ".join(f"{rest:.4g}" for rest in rests)
        cause = "is unstable" if unstable else f"ramps unless the limits lie around {levels}"
        raise Problem(f"The plant {cause}. Without limits, the test is one of its set point.")
    if unstable or ramps or (loop and not given):
        target = signals.channels[pair.target]
        setpoint = [Channel(f"{target.name} set point", target.unit)]
        ends = np.quantile(values[:, pair.target], [0.01, 0.99])
        test = _stairs(setpoint, [tuple(ends)], [ends.mean()], step, response, duration)
        test = replace(test, in_automatic=True)
    else:
        test = _stairs(channels, limits, rests.clip(lows, highs).tolist(), step, response, duration)
        if integrates:
            area = np.ptp(values[:, pair.target]) / 2 / _slope(plant) / test.step
            test = _balanced(test, rests, room, area)
        elif known and uncertainty and not uncertainty.runs_away:
            test = _Planner(test, limits, usual, uncertainty).planned()
    if given:
        return test
    advice = "This stays within what the log has done"
    weak = ", which showed no effect: make the steps as large as the plant can bear."
    return replace(test, advice=advice + ("." if known else weak))


def model_inputs(test: PlantTest, usual: Array, sample_time: float) -> Array:
    """A model's channels at its own sample time in a manual test. The others stay `usual`."""
    moved = test.values
    count = min(round(len(moved) * test.step / sample_time), _MOST_SIMULATED)
    values = np.tile(usual, (count, 1))
    values[:, : moved.shape[1]] = moved[(np.arange(count) * sample_time / test.step).astype(int)]
    return values


def expected_run(uncertainty: Uncertainty, values: Array) -> Array:
    """`values` with the targets as the model expects them, from rest under the first row."""
    model = uncertainty.model
    settling = round(2 * _SETTLING * max(map(uncertainty.lag, range(len(model.targets)))))
    run = np.vstack([np.tile(values[0], (min(settling, _MOST_ROWS), 1)), values])
    run[:, model.targets] = model.simulate(run, 1)
    return run[-len(values) :]


def _check(channels: Sequence[Channel], limits: Limits) -> None:
    if len(limits) != len(channels):
        names = ", ".join(channel.name for channel in channels)
        raise Problem(f"Give one range for each actuator, in this order: {names}.")
    for channel, (low, high) in zip(channels, limits, strict=True):
        if not -1e100 < low < high < 1e100:
            raise Problem(f"The range of '{channel.name}' must rise, not run {low:g} to {high:g}.")


def _response_samples(plant: Linearization) -> float:
    """Until the step response has come 63% of its way, or a resonance has faded as much."""
    if not plant.stable:
        lags = (plant.time_constant(pole) / plant.sample_time for pole in plant.modes)
        return 3 * plant.delay + max(10, next((lag for lag in lags if 0 < lag < math.inf), 0))
    response = abs(plant.step(plant.settling_samples)[1])
    risen = float((response >= 0.63 * response.max()).argmax())
    return max(risen, plant.dominant_time_constant / plant.sample_time)


def _slope(plant: Linearization) -> float:
    """An integrator's, in size, per second."""
    return float(abs(np.diff(plant.step(plant.settling_samples)[1])[-1]) / plant.sample_time)


def _stairs(
    channels: Sequence[Channel],
    limits: Limits,
    starts: Sequence[float],
    sample_time: float,
    response: float,
    duration: float,
) -> PlantTest:
    """Evenly spread levels and holds. Each channel has its own order, so none follows another."""
    if not 4 * _STEPS[0] * sample_time <= duration < 1e12:
        least = duration_text(4 * _STEPS[0] * sample_time)
        raise Problem(f"The duration must be at least {least}, and finite, not {duration:g} s.")
    step = sample_time * math.ceil(duration / sample_time / _MOST_ROWS)
    rows = int(duration / step + 1e-6)
    count = int(np.clip(duration / response / np.geomspace(*_HOLDS).mean() - 1, *_STEPS))
    lengths = np.append(1.0, np.geomspace(*_HOLDS, count))
    holds = np.diff(np.round(rows * lengths.cumsum() / lengths.sum()), prepend=0)
    rng = np.random.default_rng(0)
    levels = [
        _rounded(np.append(start, rng.permutation(np.linspace(*ends, count))), *ends)
        for start, ends in zip(starts, limits, strict=True)
    ]
    staggered = [np.append(holds[0], rng.permutation(holds[1:])) for _ in channels]
    return PlantTest(tuple(channels), False, step, np.transpose(levels), np.transpose(staggered))


def _rounded(levels: Array, low: float, high: float) -> Array:
    """To numbers that an operator can type."""
    return np.round(levels, 2 - math.floor(math.log10(high - low or 1.0))).clip(low, high)


def _balanced(test: PlantTest, rests: Array, room: Array, area: float) -> PlantTest:
    """For an integrator: each step is undone by the next, before it has piled up `area` in rows."""
    pairs = (len(test.levels) - 1) // 2
    holds = (test.holds[1 : 2 * pairs + 1 : 2] + test.holds[2 : 2 * pairs + 1 : 2]) // 2
    sizes = np.minimum(room, area / len(rests) / holds) * (-1.0) ** np.arange(pairs)[:, None]
    moves = np.stack([sizes, -sizes], axis=1).reshape(2 * pairs, -1)
    first = test.holds.sum(axis=0) - 2 * holds.sum(axis=0)
    levels = rests + np.vstack([0 * rests, moves])
    return replace(test, levels=levels, holds=np.vstack([first, holds.repeat(2, axis=0)]))


class _Planner:
    """Improves a test of the actuators for one model."""

    def __init__(self, test: PlantTest, limits: Limits, usual: Array, uncertainty: Uncertainty):
        self._test = test
        self._limits = limits
        self._usual = usual
        self._uncertainty = uncertainty
        self._outputs = range(len(uncertainty.model.targets))
        self._lag = max(map(uncertainty.lag, self._outputs))

    def planned(self) -> PlantTest:
        """With the same limits, holds and first levels."""
        levels = self._test.levels.copy()
        for column, ends in enumerate(self._limits):
            ranks = levels[1:, column].argsort().argsort()
            levels[1:, column] = _rounded(self._doubtful_levels(column)[ranks], *ends)
        best = replace(self._test, levels=levels)
        whole_range = self._deviations(self._test)
        wanted: list[Array] = [own @ own.T for own in whole_range]
        least = self._variance_after(best, wanted)
        samples = len(best.values) * best.step / self._uncertainty.model.sample_time
        exchanges = min(int(_MOST_SIMULATED / samples / len(wanted) ** 2), _MOST_EXCHANGES)
        rng = np.random.default_rng(0)
        for done in range(exchanges):
            report("Planning the test", done / exchanges)
            levels, holds = best.levels.copy(), best.holds.copy()
            entries = (holds if done % 3 == 2 else levels)[1:, rng.integers(levels.shape[1])]
            two = rng.choice(len(entries), 2, replace=False)
            entries[two] = entries[two[::-1]]
            trial = replace(best, levels=levels, holds=holds)
            variance = self._variance_after(trial, wanted)
            if variance < least:
                best, least = trial, variance
        return best

    def _doubtful_levels(self, column: int) -> Array:
        """Rising from limit to limit. A third lie evenly, since the model may be wrong but sure."""
        swept = np.linspace(*self._limits[column], _SWEPT)
        levels = np.tile(self._test.levels[0], (_SWEPT, 1))
        levels[:, column] = swept
        seconds = _SETTLING * self._lag * self._uncertainty.model.sample_time
        holds = np.full(
            levels.shape, math.ceil(min(seconds / self._test.step, _MOST_ROWS / _SWEPT))
        )
        variances = sum(
            (own**2).sum(axis=0)
            for own in self._deviations(replace(self._test, levels=levels, holds=holds))
        )
        doubts = np.array([part.mean() for part in np.array_split(variances, _SWEPT)]) + 1e-12
        density = 1 + 2 * doubts / doubts.mean()
        shares = np.append(0, np.cumsum(density[1:] + density[:-1]))
        return np.interp(np.linspace(0, shares[-1], len(self._test.levels) - 1), shares, swept)

    def _deviations(self, test: PlantTest) -> list[Array]:
        """Of each output's plausible plants, in units of its unexplained error, once in a while."""
        uncertainty = self._uncertainty
        inputs = model_inputs(test, self._usual, uncertainty.model.sample_time)
        run = np.nan_to_num(expected_run(uncertainty, inputs))
        # Errors within a fraction of the lag are alike, and tell no more than one does.
        rows = thinned(len(run), max(round(4 * len(run) / self._lag), _SWEPT))
        return [
            uncertainty.deviations(run, at)[:, rows]
            / np.sqrt(uncertainty.unexplained(run, at)[rows])
            for at in self._outputs
        ]

    def _variance_after(self, test: PlantTest, wanted: list[Array]) -> float:
        """Over the whole range, once the test's measurements have narrowed the plants down."""
        return sum(
            float(np.linalg.solve(np.eye(len(seen)) + seen @ seen.T, moments).trace())
            for seen, moments in zip(self._deviations(test), wanted, strict=True)
        )

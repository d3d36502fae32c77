"""Fitting an actuator's stiction, rate limit and clamp, from its command and the plant's answer.

This is a Hammerstein model: the actuator, and behind it a process model with its disturbance,
judged by the prediction error, which holds under feedback too. The actuator's sizes are found on
grids and by a pattern search, since each jump that comes or goes is a step in the deviance. Within
that search the process model follows by one Gauss-Newton step, and in between it is fitted anew.

A plant that is merely nonlinear also fits better behind some actuator. So a defect counts only by
what it gains once the plant may bend in other ways, and only if less than that is left for bends.

Until the end, sizes and times are in the units of the working data.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import product
from operator import attrgetter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from engine.base.arrays import Array, varies, with_ones
from engine.base.errors import Problem
from engine.base.progress import report, watched_by
from engine.data.dataset import DataSet
from engine.data.diagnosis.feedback import Feedback, find_feedback
from engine.data.diagnosis.operation import whole_runs, without_shutdowns
from engine.data.instruments.actuator import Actuator
from engine.data.preparation.pipeline import Pipeline
from engine.data.scaling import learn_scaling
from engine.data.signals import Signals
from engine.models.path import Path
from engine.training.comparison import free_run_errors
from engine.training.local_process.fitting import fit_local_process
from engine.training.local_process.options import LocalProcessOptions
from engine.training.process.estimation import Coordinates, descend, jacobian
from engine.training.process.fitting import fit_process
from engine.training.process.likelihood import CandidateModel, Likelihood
from engine.training.process.options import ProcessOptions
from engine.training.process.selection import StructureSearch
from engine.training.process.working_data import WorkingData, working_data
from engine.training.records import sample_count
from engine.training.search import geometric_mean

_FEWEST_ROWS = 60
_MOST_ROWS = 6000
_MOST_PATHS = 4  # beyond them, only loops that were closed are examined, each by itself
_SAMPLES_IN_RESPONSE = 20
_QUICKEST_RESPONSE = 1.5  # samples, under feedback
_FEWEST_LEVELS = 20  # of the command, to show a jump
_GOLDEN = (math.sqrt(5) - 1) / 2
_PATTERN_STEPS = 12
_JUMPS_TRIED = 500
_LONG_ARX_ORDER = 20
_CURVE_WINS = 0.7  # ratio of two free runs' errors
# In deviance.
_PROMISING = 8.0
_CLEAR = 12.0
_BEYOND_DOUBT = 45.0
_ANY = ProcessOptions().constraints(0, 1)
_ACTING = replace(_ANY, structures=tuple(own for own in _ANY.structures if Path(own).acts))


def with_actuators(pipeline: Pipeline, dataset: DataSet, use_validation: bool = True) -> Pipeline:
    """The pipeline of this data set, with the actuators that its log shows to be faulty."""
    if not pipeline.screening.instruments:
        return pipeline

    def unfiltered(own: Pipeline) -> Signals:  # a filter would blur a jump
        return whole_runs(replace(own, steps=(), learnt=()).signals(dataset), use_validation)

    commanded = unfiltered(pipeline)
    actuators = fit_actuators(commanded)
    faulty = replace(pipeline, instruments=(*pipeline.instruments, *actuators))
    # Under feedback a free run tells little, and the many small moves tell play from a curve.
    if actuators and not find_feedback(commanded):
        with suppress(Problem), watched_by(lambda _: report("Examining the actuator")):
            if _curved_error(commanded) < _CURVE_WINS * _curved_error(unfiltered(faulty)):
                return pipeline
    return faulty


def _curved_error(signals: Signals) -> float:
    """Of a local process model's free run. It has kinks, which the search's bends lack."""
    evidence = fit_process(signals, ProcessOptions())
    model = fit_local_process(signals, evidence, LocalProcessOptions()).model
    return geometric_mean(free_run_errors(model, signals).std(axis=0))


def fit_actuators(signals: Signals) -> tuple[Actuator, ...]:
    """Those that the training records show not to follow their commands."""
    signals = without_shutdowns(signals)
    if max((int(own.measured.sum()) for own in signals.training), default=0) < _FEWEST_ROWS:
        return ()
    moving = varies(np.concatenate([record.values for record in signals.training]))
    if not moving.all():
        return ()
    loops = find_feedback(signals)
    few = len(signals.inputs) * len(signals.outputs) <= _MOST_PATHS
    found = []
    for column in signals.actuators:
        targets = [loop.output for loop in loops if loop.input == column]
        drivers = list(signals.inputs) if few else [column]
        for target in targets or (signals.outputs if few else ()):
            if actuator := _examined(signals, drivers, column, target, loops):
                found.append(actuator)
                break
    return tuple(found)


def _examined(
    signals: Signals, drivers: list[int], column: int, target: int, loops: list[Feedback]
) -> Actuator | None:
    """By its effect on one output, in engineering units."""
    scaling = learn_scaling(signals)
    place = drivers.index(column)
    directions = {
        drivers.index(loop.input): loop.direction
        for loop in loops
        if loop.output == target and loop.input in drivers
    }

    def plain(factor: int) -> _Fit:
        data = working_data(signals, scaling, target, factor, _MOST_ROWS, bool(loops))
        return _Fit(replace(data, inputs=data.inputs[drivers]), directions, Actuator(place))

    longest = max(len(record.values) for record in signals.training)
    factor = max(min(math.ceil(sample_count(signals.training) / _MOST_ROWS), longest // 100), 1)
    fit = plain(factor)
    path = fit.candidate.paths[place]
    finer = max(int(factor * (path.slowest_lag + path.dead_time) / _SAMPLES_IN_RESPONSE), 1)
    if finer < factor:
        fit = plain(finer)
    regulated = any(loop.input == column and not loop.excited for loop in loops)
    # Stiction is common, and no curve is like it. A clamp or a rate limit is much like a bend.
    searches: dict[_Search, float] = {
        partial(_with_band, regulated=regulated): _PROMISING,
        _with_rate: _BEYOND_DOUBT,
        _with_clamp: _BEYOND_DOUBT,
    }
    while better := _best_defect(fit, searches):
        fit, search = better
        del searches[search]
    found, path = fit.actuator, fit.candidate.paths[place]
    # A loop that is quicker than its log gets other commands than the logged ones.
    unseen = place in directions and path.lag + path.dead_time < _QUICKEST_RESPONSE
    unseen = unseen and not path.integrates
    centre, spread = float(scaling.centre[column]), float(scaling.spread[column])
    if np.allclose(centre + spread * fit.commands[fit.commands < found.low], 0):
        found = replace(found, low=-math.inf)  # that is a shutdown, and no clamp
    if found == Actuator(place) or unseen:
        return None
    return replace(
        found,
        column=column,
        low=centre + spread * found.low,
        high=centre + spread * found.high,
        rate=spread * found.rate / (fit.logged.factor * signals.sample_time),
        band=spread * found.band,
        jump=spread * found.jump,
        gain_doubt=_gain_doubt(fit) if found.band else 1.0,
    )


_Steps = Mapping[str, float]  # by the name of an actuator's size


class _Fit:
    """A process model behind one actuator."""

    def __init__(
        self,
        logged: WorkingData,
        directions: Mapping[int, float],
        actuator: Actuator,
        start: CandidateModel | None = None,
        thorough: bool = False,
    ) -> None:
        """Without a `start`, it searches the structures."""
        self.logged, self.directions, self.actuator = logged, directions, actuator
        self.commands = logged.inputs[actuator.column]
        self._constraints = [_ANY] * len(logged.inputs)
        if not thorough:  # a cycle may show the plant only behind its valve
            self._constraints[actuator.column] = _ACTING
        self.likelihood = self._likelihood(actuator)
        if start:
            self.best = descend(self.likelihood, start, 10)
        else:
            search = StructureSearch(self.likelihood, "auto", directions)
            search.find_paths()
            search.refine_paths(thorough)
            self.best = search.best
        self.candidate = self.best.candidate
        self.acts = self.candidate.paths[actuator.column].acts
        coordinates = Coordinates(self.likelihood, self.candidate)
        self._slopes = jacobian(self.likelihood, coordinates, coordinates.start, self.best.errors)
        self._free = _orthonormal(self._slopes)
        parameters = len(self._slopes) + self.likelihood.linear_count(self.best)
        self.complexity = parameters * math.log(logged.count)
        self.bic = self.likelihood.deviance(self.best) + self.complexity
        self._tried: dict[Actuator, float] = {}

    def _likelihood(self, actuator: Actuator) -> Likelihood:
        data = self.logged
        inputs = data.inputs.copy()
        for rows in map(slice, data.bounds[:-1], data.bounds[1:]):
            commands = inputs[actuator.column, rows]
            commands[:] = actuator.positions(np.arange(len(commands) * 1.0), commands)
        return Likelihood(replace(data, inputs=inputs), self._constraints)

    def behind(self, actuator: Actuator) -> "_Fit":
        """The same structure, fitted behind another actuator."""
        return _Fit(self.logged, self.directions, actuator, self.candidate)

    def searched(self, actuator: Actuator, thorough: bool = False) -> "_Fit":
        """The best structure behind an actuator."""
        return _Fit(self.logged, self.directions, actuator, None, thorough)

    def deviance(self, actuator: Actuator) -> float:
        """What `behind` would reach, by one step. A stem is likeliest in the middle of its play."""
        if actuator not in self._tried:
            report("Examining the actuator")
            found = self._likelihood(actuator).evaluate(self.candidate)
            followed = self._free @ found.errors
            squares = max(found.squares - float(followed @ followed), found.squares / 2)
            deviance = self.logged.count * math.log(squares) + 4 * actuator.start**2
            self._tried[actuator] = deviance if math.isfinite(deviance) else math.inf
        return self._tried[actuator]

    def gain(self, actuator: Actuator) -> float:
        """The size of the plant's, behind an actuator."""
        likelihood = self._likelihood(actuator)
        coefficients = likelihood.evaluate(self.candidate).coefficients()
        return abs(likelihood.solved(self.candidate, coefficients)[0][actuator.column].gain)

    def fitted(self, grid: Iterable[Actuator], steps: Callable[[Actuator], _Steps]) -> "_Fit":
        """Behind the best of a grid, polished; or else itself, if none is worth that."""
        best = min(grid, key=self.deviance)
        gained = self.deviance(self.actuator) - self.deviance(best)
        if best != self.actuator and gained < _PROMISING / 2:
            return self
        fit = self.behind(best)
        for _ in range(2):
            fit = fit.behind(fit.polished(fit.actuator, steps(fit.actuator)))
        return fit

    def polished(self, actuator: Actuator, steps: _Steps) -> Actuator:
        """A pattern search over the sizes that are named, from these steps."""
        for _ in range(_PATTERN_STEPS):
            near = [actuator]
            for (name, step), sign in product(steps.items(), (-1, 1)):
                near.append(replace(actuator, **{name: getattr(actuator, name) + sign * step}))
            possible = (own for own in near if 0 <= own.jump <= own.band and own.rate > 0)
            best = min(possible, key=self.deviance)
            if best is actuator:
                steps = {name: step / 2 for name, step in steps.items()}
            actuator = best
        return actuator

    def bent_errors(self) -> tuple[Array, Array]:
        """If the valve may be curved; and if the plant may vary with level and direction too."""
        data, column = self.likelihood.data, self.actuator.column
        errors = self.best.errors
        if not self.acts:
            return errors, errors
        response = self._linear_response
        x = data.inputs[column]
        y = response(x)
        y = (y - y.mean()) / (y.std() or 1.0)
        rate = np.diff(y, prepend=y[0])
        rate[data.bounds[:-1]] = 0
        curves = [response(x**2), response(x**3)]
        varying = [response(y * rate), response(abs(rate)), np.gradient(curves[0]), abs(rate)]
        columns = np.array([*curves, y**2, y**3, *varying])
        self.likelihood.whiten(columns, self.candidate)
        curved, bent = (
            _orthonormal(np.vstack([own, self._slopes, self.best.directions]))
            for own in (columns[:2], columns)
        )
        return errors - curved @ errors @ curved, errors - bent @ errors @ bent

    def leakage(self) -> float:
        """In deviance: how much likelier the log is if commands beyond the clamp act a little."""
        excess = self.commands - self.commands.clip(self.actuator.low, self.actuator.high)
        # For each end of the clamp: the effect of a slope beyond it, and of its exact level.
        ends = [end for end in (excess.clip(min=0), excess.clip(max=0)) if end.any()]
        columns = np.array([self._linear_response(own) for own in (*ends, *np.sign(ends))])
        self.likelihood.whiten(columns, self.candidate)
        known = np.vstack([self._slopes, self.best.directions, columns[len(ends) :]])
        tight, leaky = (
            self.best.squares - np.sum((_orthonormal(own) @ self.best.errors) ** 2)
            for own in (known, np.vstack([known, columns[: len(ends)]]))
        )
        return self.logged.count * math.log(tight / leaky)

    def _linear_response(self, inputs: Array) -> Array:
        path = replace(self.candidate.paths[self.actuator.column], friction=0.0, dead_zone=0.0)
        alone = replace(self.likelihood.data, inputs=inputs[None])
        return Likelihood(alone, self.likelihood.constraints[:1]).response(0, path)


_Search = Callable[[_Fit], _Fit]  # it returns what it is given if it finds nothing
_bic = attrgetter("bic")


def _orthonormal(rows: Array) -> Array:
    rows = np.nan_to_num(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300))
    sizes, directions = np.linalg.eigh(rows @ rows.T)
    kept = sizes > 1e-9
    return np.asarray((directions[:, kept] / np.sqrt(sizes[kept])).T @ rows)


def _best_defect(plain: _Fit, searches: Mapping[_Search, float]) -> tuple[_Fit, _Search] | None:
    """The best that holds against any plant without it, by the margin that its search has."""
    found = [(search(plain), search) for search in searches]
    for fit, search in sorted(found, key=lambda entry: entry[0].bic):
        if _clamp_is_a_curve(fit, plain):
            return None  # and that curve explains more than any defect that is left
        if not _is_the_cause(fit, plain, searches[search]):
            continue
        # Each may have missed the structure that the other found.
        rich, rival = (own.searched(own.actuator, thorough=True) for own in (fit, plain))
        rival = min(plain, rival, rich.behind(plain.actuator), key=_bic)
        anew = search(rival) if rival.acts and rival.bic < plain.bic - _CLEAR else fit
        best = min(fit, rich, anew, rival.behind(fit.actuator), key=_bic)
        if _clamp_is_a_curve(best, plain):
            return None
        if _is_the_cause(best, rival, searches[search]):
            return best, search
    return None


def _is_the_cause(fit: _Fit, rival: _Fit, margin: float) -> bool:
    """Whether a defect explains more than a nonlinear plant, or a few outliers, would."""
    if not fit.acts or rival.bic - fit.bic < _CLEAR or _stands_in_for_lags(fit, rival):
        return False
    curved, errors = fit.bent_errors()
    others = rival.bent_errors()[1]
    count = fit.logged.count
    rounding = fit.best.squares - fit.best.errors @ fit.best.errors
    squares = errors @ errors + rounding

    def gained(worse: Array) -> float:
        return float(count * math.log((worse @ worse + rounding) / squares))

    width = 4 * squares / count  # of Student's t with four degrees of freedom
    robust = 5 * float(np.log((width + others**2) / (width + errors**2)).sum())
    advantage = min(gained(others), robust) - max(fit.complexity - rival.complexity, 0)
    # White's variance of that advantage, over its nominal one.
    change = (others - errors) ** 2
    temperature = change @ errors**2 / (change.sum() * squares / count + 1e-300)
    return bool(advantage > max(margin * max(temperature, 1), gained(curved) - _PROMISING))


def _stands_in_for_lags(fit: _Fit, rival: _Fit) -> bool:
    """A defect also delays and smooths. If that is all it is good for, it harms a long model."""
    if fit.logged.under_feedback:  # the command then gives the output away
        return False
    behind, without = (_long_arx_deviance(own.likelihood.data) for own in (fit, rival))
    return behind > without + _BEYOND_DOUBT


def _long_arx_deviance(data: WorkingData) -> float:
    """Of a linear model whose order is no limit. The few rows across two segments hardly count."""
    order = min(_LONG_ARX_ORDER, len(data.output) // 20)
    windows = sliding_window_view(np.vstack([data.inputs, data.output]).T, order + 1, axis=0)
    table = windows.reshape(len(windows), -1)
    past, now = with_ones(table[:, :-1]), table[:, -1]
    errors = now - past @ np.linalg.lstsq(past, now)[0]
    return data.count * math.log(errors @ errors + 1e-300)


def _with_rate(plain: _Fit) -> _Fit:
    commands = plain.commands
    ends = 6 * np.ptp(commands) / len(commands), abs(np.diff(commands)).max() / 4
    rates = np.geomspace(ends[0] + 1e-9, ends[1] + 1e-9, 7).tolist()
    # The lags have taken up the ramps, and give them back only in a fit of their own.
    start = min((plain.behind(replace(plain.actuator, rate=rate)) for rate in rates), key=_bic)
    if start.bic > plain.bic - _PROMISING:
        return plain
    for _ in range(2):
        start = start.fitted([start.actuator], lambda own: {"rate": own.rate / 4})
        start = min(start, start.searched(start.actuator), key=_bic)
    return start


def _with_clamp(plain: _Fit) -> _Fit:
    """At either end, and then at the other too."""
    low, high = float(plain.commands.min()), float(plain.commands.max())
    cuts = [share * (high - low) for share in (0.05, 0.12, 0.22, 0.35, 0.5)]
    fit = plain
    for _ in range(2):
        own = fit.actuator
        grid = [replace(own, low=low + cut) for cut in cuts if math.isinf(own.low)]
        grid += [replace(own, high=high - cut) for cut in cuts if math.isinf(own.high)]
        found = fit.fitted(grid, lambda _: {"low": 0.1, "high": 0.1})
        if found.bic > fit.bic - _CLEAR:
            break
        fit = found
    return fit


def _clamp_is_a_curve(fit: _Fit, rival: _Fit) -> bool:
    """Beyond a clamp the command has no effect, and where a curve flattens it has a little."""
    low, high = fit.actuator.low, fit.actuator.high
    acts = fit.commands.min() < low or high < fit.commands.max()
    if not acts or (low, high) == (rival.actuator.low, rival.actuator.high):
        return False
    # A titration curve flattens at both ends, and is commoner than two stops so near each other.
    return high - low < np.ptp(fit.commands) / 2 or fit.leakage() > _PROMISING


def _with_band(plain: _Fit, regulated: bool) -> _Fit:
    """Play first, whose deviance is smooth, and then a jump, whose valley is narrow."""
    span = float(np.ptp(plain.commands))
    bands = (span * np.geomspace(0.03, 0.85, 14)).tolist()
    grid = [replace(plain.actuator, band=band) for band in bands]
    starts = [plain]
    if regulated:  # without its valve, such a log shows only the controller
        starts += [plain.searched(replace(plain.actuator, band=span / n)) for n in (2, 5)]
    fits = [start.fitted(grid, lambda own: {"band": own.band / 6}) for start in starts]
    fit = min(fits, key=_bic)
    if fit.actuator.band:
        fit = fit.behind(min(_other_starts(fit), key=fit.deviance))
    if len(np.unique(plain.commands)) > _FEWEST_LEVELS:
        if play := fit.actuator.band:
            fit = _with_jump(fit, play, 1.6 * play, _JUMPS_TRIED)
        if plain.directions and not fit.actuator.jump:  # play is no better than a large jump
            fit = _with_jump(fit, bands[0], span, _JUMPS_TRIED // (1 if regulated else 4))
    ways = np.sign(np.diff(fit.likelihood.data.inputs[fit.actuator.column]))
    return fit if fit.actuator.band and ways.min() < 0 < ways.max() else plain


def _with_jump(fit: _Fit, least: float, most: float, count: int) -> _Fit:
    """Among bands between those two. Each that is tried has another jump."""
    bands = np.geomspace(least, most, count).tolist()
    shares = (0.1 + 0.9 * (np.arange(count) * _GOLDEN % 1)).tolist()
    grid = [
        replace(fit.actuator, band=band, jump=share * band, slides=index % 3 == 0)
        for index, (band, share) in enumerate(zip(bands, shares, strict=True))
    ]
    leaders = sorted(grid, key=fit.deviance)[:4]
    without = fit.deviance(fit.actuator)
    if fit.deviance(leaders[0]) > without - _PROMISING / 2 and not fit.actuator.band:
        return fit
    best = min((fit.polished(own, _jump_steps(own)) for own in leaders), key=fit.deviance)
    if fit.deviance(best) > without - _CLEAR:
        return fit
    fit = fit.behind(best)
    # The valley runs along the band.
    ridge = [
        replace(best, band=max(factor * best.band, best.jump), slides=slides, start=start)
        for factor in np.linspace(0.85, 1.2, 15).tolist()
        for slides, start in product((False, True), (0.0, -0.7, 0.7))
    ]
    leaders = [best, *sorted(ridge, key=fit.deviance)[:3]]
    polished = (fit.polished(own, _jump_steps(own)) for own in leaders)
    return fit.behind(min(polished, key=fit.deviance))


def _jump_steps(actuator: Actuator) -> _Steps:
    return {"band": actuator.band / 25, "jump": actuator.band / 80}


def _other_starts(fit: _Fit) -> Iterator[Actuator]:
    """The best band for each place at which the stem may have started."""
    for start in (0.0, -0.9, -0.45, 0.45, 0.9):
        yield fit.polished(replace(fit.actuator, start=start), {"band": fit.actuator.band / 12})


def _gain_doubt(fit: _Fit) -> float:
    """Between two levels, a wide band with a high gain fits as well as a narrow one with a low."""
    limit = fit.deviance(fit.actuator) + _PROMISING
    gains = [
        fit.gain(own) for own in (fit.actuator, *_other_starts(fit)) if fit.deviance(own) < limit
    ]
    return max(gains) / max(min(gains), 1e-300)

"""From signals to a process model, one output at a time.

`working_data` prepares an output, `selection` searches its structures from the `starts`, fitting
each by `estimation` on the `likelihood`, and `uncertainty` draws the plausible models. Last, a
free run sets the levels that prediction errors hardly feel.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from engine.base.arrays import Array
from engine.base.errors import Problem
from engine.base.progress import report
from engine.data.diagnosis.feedback import Feedback, find_feedback
from engine.data.diagnosis.operation import count_moves, whole_runs, without_shutdowns
from engine.data.scaling import Scaling, learn_scaling
from engine.data.signals import Signals
from engine.models.path import INPUT_LEVELS, INTEGRATING, SETTLING, Path
from engine.models.process.equation import Disturbance, Equation
from engine.models.process.model import MOST_DELAY, ProcessModel
from engine.training.comparison import free_run_errors, relative_errors
from engine.training.evidence import Evidence
from engine.training.process.likelihood import Likelihood
from engine.training.process.options import Constraints, ProcessOptions
from engine.training.process.selection import BEYOND_CHANCE, StructureSearch
from engine.training.process.uncertainty import (
    blurred,
    inputs_explain_more,
    plausible_paths,
    shortfall,
    static_gains,
    widened,
)
from engine.training.process.working_data import Units, under_way, working_data
from engine.training.records import sample_count
from engine.training.stated import Stated

FEWEST_SAMPLES = 12
_NOTHING = Stated()
_MOST_ROWS = 2000
_MOST_ROWS_UNDER_FEEDBACK = 5000  # averaging blurs what is cause and what is effect
_SAMPLES_IN_RESPONSE = 20
_MOST_PATHS_IN_DEPTH = 4
_SHORTEST_GROWTH_TIME = 0.1  # samples, of an unstable plant
# Shares of the static gain that the paths miss.
_CLEARLY_SHORT = 0.1
_FAR_SHORT = 0.2
_USELESS = 0.9  # a free run's error, over the output's standard deviation
_FAR_BETTER = 0.6  # ratio of two such errors
_MANY_MOVES = 12  # of each input: more than a drift follows by chance

_MOST_BALANCED_ROWS = 100_000


def fit_process(
    signals: Signals, options: ProcessOptions, seed: int = 0, stated: Stated = _NOTHING
) -> Evidence:
    """Fit every output on all the inputs."""
    signals = without_shutdowns(whole_runs(signals, options.use_validation))
    scaling = learn_scaling(signals)
    if max(int(record.measured.sum()) for record in signals.training) < FEWEST_SAMPLES:
        raise Problem(f"Too few samples: a model needs at least {FEWEST_SAMPLES} in a row.")
    if options.start == "auto" and stated.inputs_before(signals) and len(signals.training) == 1:
        options = replace(options, start="rest")
    report("Looking for feedback")
    loops = find_feedback(signals)
    equations = []
    complete = True
    for index, target in enumerate(signals.outputs):
        report("Fitting a process model", index / len(signals.outputs))
        rng = np.random.default_rng([seed, index])
        fit = _OutputFit(signals, scaling, target, options, stated, loops, rng)
        equations.append(fit.equation())
        complete = complete and fit.complete
    model = ProcessModel(signals.channels, signals.sample_time, scaling, tuple(equations))
    model.check()
    model = levelled(balanced(model, signals), signals)
    inputs = signals.training[0].values[:, signals.actuators]
    midway = len(signals.training) == 1 and under_way(inputs) and _moves_once(inputs)
    return Evidence(
        model, tuple(loops), complete, midway and options.start != "rest", stated.response
    )


def _moves_once(inputs: Array) -> bool:
    """A move that slows down as it ends, as a sagging supply's does, is still one."""
    strides = np.diff(inputs, axis=0)
    fading = (np.diff(abs(strides), axis=0) <= np.ptp(inputs, axis=0) / 50).all()
    return count_moves(inputs.T) <= 1 or bool(fading and (strides * strides[0] >= 0).all())


@dataclass(frozen=True)
class _Search:
    """A search for one output's structures at one working rate."""

    likelihood: Likelihood
    structures: StructureSearch
    units: list[Units]  # of each path

    @property
    def solved(self) -> tuple[tuple[Path, ...], float]:
        """The best candidate's paths and offset."""
        best = self.structures.best
        return self.likelihood.solved(best.candidate, best.coefficients())

    @property
    def drift(self) -> float:
        """What the best candidate leaves to the drift, as a share of the output's spread."""
        return self.likelihood.drift_share(self.structures.best)


class _OutputFit:
    """The fit of one output, at the rate that a first look at the whole log suggests."""

    def __init__(
        self,
        signals: Signals,
        scaling: Scaling,
        target: int,
        options: ProcessOptions,
        stated: Stated,
        loops: Sequence[Feedback],
        rng: np.random.Generator,
    ) -> None:
        self._signals = signals
        self._scaling = scaling
        self._target = target
        self._options = options
        self._loops = loops
        self._rng = rng
        paths = len(signals.inputs) * len(signals.outputs)
        first = signals.outputs.index(target) * len(signals.inputs)
        self._constraints = [
            _heeding(options.constraints(first + column, paths), stated, signals, column, target)
            for column in signals.inputs
        ]
        self._in_depth = paths <= _MOST_PATHS_IN_DEPTH
        self._thorough = self._in_depth or options != ProcessOptions()
        rows = _MOST_ROWS_UNDER_FEEDBACK if loops and self._in_depth else _MOST_ROWS
        longest = max(len(record.values) for record in signals.training)
        factor = max(min(math.ceil(sample_count(signals.training) / rows), longest // 100), 1)
        self._whole_log = self._pem = self._search(factor, rows)
        if factor > 1 and (finer := _resolving_factor(self._whole_log)) < factor:
            self._pem = self._search(finer, rows)
        likelihood, structures = self._pem.likelihood, self._pem.structures
        structures.refine_paths(self._thorough)
        misfits = inputs_explain_more(likelihood, structures.best)
        moves = min(count_moves(values[None]) for values in self._whole_log.likelihood.data.inputs)
        self._many_moves = moves >= _MANY_MOVES
        self._settles = not any(path.integrates or path.unstable for path in self._pem.solved[0])
        acts = any(path.acts for path in self._pem.solved[0])
        if misfits and acts and self._many_moves and self._in_depth and not loops:
            structures.distrust_drift()
        self._gains = static_gains(likelihood, structures.best.candidate, rng)
        short = shortfall(self._pem.solved[0], self._gains, 0.01) > _CLEARLY_SHORT
        self.complete = not (misfits or short)

    def _search(self, factor: int, rows: int) -> _Search:
        report("Fitting a process model")
        data = working_data(
            self._signals, self._scaling, self._target, factor, rows, bool(self._loops)
        )
        centre = self._scaling.centre.tolist()
        spread = self._scaling.spread.tolist()
        seconds = factor * self._signals.sample_time
        units = [
            Units(seconds, centre[column], spread[column], spread[self._target])
            for column in self._signals.inputs
        ]
        likelihood = Likelihood(data, list(map(_in_working_units, self._constraints, units)))
        directions = {
            loop.input: loop.direction for loop in self._loops if loop.output == self._target
        }
        structures = StructureSearch(likelihood, self._options.start, directions)
        structures.find_paths()
        return _Search(likelihood, structures, units)

    def _output_error_search(self, like: _Search) -> _Search | None:
        """On the same data, with no model of the disturbance. None if the plant may not settle."""
        constraints = [given.only(SETTLING) for given in like.likelihood.constraints]
        if self._loops or not all(set(given.structures) & set(SETTLING) for given in constraints):
            return None
        likelihood = Likelihood(like.likelihood.data, constraints, free_run=True)
        structures = StructureSearch(likelihood, self._options.start, {})
        structures.find_paths()
        structures.refine_paths(self._thorough)
        return _Search(likelihood, structures, like.units)

    def _slow_fit(self) -> _Search | None:
        """An output-error fit, where the prediction error has fitted only a plant's quick part.

        That shows in a drift that such a fit explains away, in a free run that is no better than
        the mean, or in gains that fall far short.
        """
        slow = self._without_drift()
        if slow or self.complete:
            return slow
        paths = self._pem.solved[0]
        if self._many_moves:
            error = self._free_run_error(self._pem)
            if error > _USELESS and (slow := self._output_error_search(self._whole_log)):
                # An integrator may stray under a load, so only a close fit overrules it.
                bar = _FAR_BETTER * error if self._settles else BEYOND_CHANCE
                return slow if self._free_run_error(slow) < bar else None
        far_short = self._in_depth and shortfall(paths, self._gains, 0.25) > _FAR_SHORT
        if far_short and (slow := self._output_error_search(self._pem)):
            misses = [shortfall(each, self._gains, 0.5) for each in (slow.solved[0], paths)]
            return slow if misses[0] < misses[1] else None
        return None

    def _without_drift(self) -> _Search | None:
        """An output-error fit that follows the log more closely than any would follow a drift.

        On a clean log of a plant that no structure matches, a smooth drift is the cheapest way to
        be rid of the misfit, and may take the response with it: even its sign, after a first dip.
        """
        path, *others = self._pem.solved[0]
        drift = self._pem.drift
        if drift < BEYOND_CHANCE or others or path.integrates or not path.acts:
            return None
        slow = self._output_error_search(self._pem)
        return slow if slow and slow.drift < min(BEYOND_CHANCE, _FAR_BETTER * drift) else None

    def _free_run_error(self, search: _Search) -> float:
        """Over the whole log: the errors' standard deviation, relative to the output's."""
        outputs = len(self._signals.outputs)
        equations = (self._equation(search),) * outputs  # only this output's is looked at
        signals = self._signals
        model = ProcessModel(signals.channels, signals.sample_time, self._scaling, equations)
        errors = free_run_errors(model, signals)[:, signals.outputs.index(self._target)]
        centred = errors - errors.mean() if np.isfinite(errors).all() else errors
        return relative_errors(centred[:, None], signals, [self._target])[0]

    def equation(self) -> Equation:
        """The best candidate and the plausible ones, in engineering units."""
        slow = self._slow_fit()
        draws = self._plausible(self._pem)
        if slow:
            # The free run gives the better picture, but a controller has to hold on both.
            pairs = zip(self._pem.solved[0], slow.solved[0], strict=True)
            agree = all(
                (quick.direction, quick.integrates) == (other.direction, other.integrates)
                for quick, other in pairs
            )
            # A smooth drift can look like the response to one move, so that settles no dispute.
            agree = agree or self._pem.likelihood.data.moves <= 1
            others = self._plausible(slow)
            draws = others[::2] + draws[::2] if agree else others
        rows = np.array([[path.as_row() for path in draw] for draw in draws])
        return replace(self._equation(slow or self._pem), draws=rows)

    def _plausible(self, search: _Search) -> list[tuple[Path, ...]]:
        steps = 6 if self._in_depth else 2
        draws = plausible_paths(search.likelihood, search.structures.tried, steps, self._rng)
        wrong = [-given.direction for given in self._constraints]
        heeding = [
            draw
            for draw in draws
            if not any(p.acts and p.direction == way for p, way in zip(draw, wrong, strict=True))
        ]
        draws = list(islice(cycle(heeding or draws), len(draws)))
        if not self.complete:
            draws = widened(draws, self._gains)
        draws = blurred(draws, search.likelihood, search.structures.best, self._rng)
        return [self._engineering(draw, search) for draw in draws]

    def _equation(self, search: _Search) -> Equation:
        paths, offset = search.solved
        return Equation(
            self._engineering(paths, search),
            float(self._scaling.centre[self._target] + self._scaling.spread[self._target] * offset),
            self._disturbance(),
            search.structures.best.candidate.from_rest,
        )

    def _engineering(self, paths: Sequence[Path], search: _Search) -> tuple[Path, ...]:
        converted = []
        for path, units, given in zip(paths, search.units, self._constraints, strict=True):
            swapped = (
                path.structure in ("two lags", "two lags and zero") and path.second_lag > path.lag
            )
            if swapped and not {"lag", "second_lag"} & {*given.fixed}:
                path = replace(path, lag=path.second_lag, second_lag=path.lag)
            converted.append(units.engineering(path).changed(given.fixed))
        return tuple(converted)

    def _disturbance(self) -> Disturbance:
        best = self._pem.structures.best
        data = self._pem.likelihood.data
        noise, drift = self._pem.likelihood.sizes(best)
        spread = float(self._scaling.spread[self._target])
        seconds = self._pem.units[0].seconds
        periods = [len(data.output) * seconds / cycles for cycles in best.candidate.ripples]
        if band := best.candidate.narrow_band:
            periods.append(2 * math.pi * math.exp(band[0]) * seconds)
        return Disturbance(
            spread * noise * math.sqrt(data.factor),
            spread * drift,
            tuple(periods),
            1 - (1 - best.tracking) ** (1 / data.factor),
        )


def _resolving_factor(search: _Search) -> int:
    """How many samples may be averaged without blurring the quickest path."""
    if any(path.integrates for path in search.solved[0]):  # which has no lag yet
        search.structures.refine_paths(thorough=False)
    paths = [path for path in search.solved[0] if path.acts]
    times = [max(path.slowest_lag, 0.2 * path.dead_time) + 0.2 * path.dead_time for path in paths]
    quickest = min(times, default=0.0) * search.likelihood.data.factor
    return max(int(quickest / _SAMPLES_IN_RESPONSE), 1)


def _heeding(
    given: Constraints, stated: Stated, signals: Signals, driver: int, target: int
) -> Constraints:
    if stated.response != "auto":
        given = given.only(INTEGRATING if stated.response == "integrates" else SETTLING)
    if not given.structures:
        raise Problem(f"No structure that the options allow {stated.response}, as is stated.")
    return replace(given, direction=stated.direction(signals, driver, target))


def _in_working_units(given: Constraints, units: Units) -> Constraints:
    if given.fixed.get("dead_time", 0.0) > MOST_DELAY * units.seconds:
        raise Problem(f"The dead time may be at most {MOST_DELAY:,} samples.")
    integrates = Path(given.structures[0]).integrates
    fixed = {name: units.working(name, value, integrates) for name, value in given.fixed.items()}
    structures = given.structures
    if fixed.get("lag", math.inf) < _SHORTEST_GROWTH_TIME:
        structures = tuple(name for name in structures if not Path(name).unstable)
    if not structures:
        shortest = _SHORTEST_GROWTH_TIME * units.seconds
        raise Problem(f"On this log, the growth time must be at least {shortest:g} s.")
    return replace(given, structures=structures, fixed=fixed)


def levelled(model: ProcessModel, signals: Signals) -> ProcessModel:
    """With the offsets that fit a free run best, by least squares.

    Beside a slow drift the prediction errors leave an offset almost open.
    """

    def shifted(shifts: Array) -> ProcessModel:
        pairs = zip(model.equations, shifts.tolist(), strict=True)
        equations = tuple(replace(each, offset=each.offset + shift) for each, shift in pairs)
        return replace(model, equations=equations)

    spread = model.scaling.spread[model.targets]
    errors = free_run_errors(model, signals)
    shifts = np.zeros(len(spread))
    others = free_run_errors(shifted(spread), signals)
    for index, equation in enumerate(model.equations):
        settles = not any(path.integrates or path.unstable for path in equation.paths)
        if settles and np.isfinite([errors[:, index], others[:, index]]).all():
            slopes = errors[:, [index]] - others[:, [index]]
            shifts[index] = np.linalg.lstsq(slopes, errors[:, index])[0][0]
    return shifted(shifts * spread)


def balanced(model: ProcessModel, signals: Signals) -> ProcessModel:
    """Each level moves only within its 95% interval.

    One-step errors hardly feel a servo's friction and input at rest, while an integrator sums any
    error in them. They do not enter the dynamics in motion, so a free run may set them.
    """
    for index, equation in enumerate(model.equations):
        for column, path in enumerate(equation.paths):
            if path.integrates and not path.linear:
                model = _balanced_path(model, index, column, signals)
    return model


def _balanced_path(model: ProcessModel, index: int, column: int, signals: Signals) -> ProcessModel:
    from scipy.optimize import least_squares

    equation = model.equations[index]
    path = equation.paths[column]
    intervals = {
        name: equation.interval(column, name) for name in INPUT_LEVELS if name in path.names
    }
    ranges = {name: ends for name, ends in intervals.items() if ends and ends[0] < ends[1]}
    if not ranges:
        return model
    low, high = np.array([*ranges.values()]).T
    values = max((record.values for record in signals.training), key=len)[:_MOST_BALANCED_ROWS]
    target = model.targets[index]

    def changed(shares: Array) -> ProcessModel:
        paths = list(equation.paths)
        paths[column] = path.changed(
            dict(zip(ranges, (low + shares * (high - low)).tolist(), strict=True))
        )
        equations = list(model.equations)
        equations[index] = replace(equation, paths=tuple(paths))
        return replace(model, equations=tuple(equations))

    def errors(shares: Array) -> Array:
        simulated = changed(shares).simulate(values, 1)[:, index]
        return np.asarray(
            np.nan_to_num(simulated - values[:, target]) / model.scaling.spread[target]
        )

    start = (np.array([getattr(path, name) for name in ranges]) - low) / (high - low)
    return changed(least_squares(errors, start, bounds=(0, 1), max_nfev=15).x)

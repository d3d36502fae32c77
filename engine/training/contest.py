"""Identify: the families of models compete on rows that none of them was fitted on.

The process model is the simplest, and stands until it is beaten. The local process model shares
its likelihood, so the marginal likelihood of the whole log decides between those two: a short test
may show its curve only in the last step. The search's models have no such likelihood. They meet
the better of the two in a free run over held-out rows, and the winning family is then fitted on
everything. The models from before that refit give the validation scores.
"""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from engine.base.arrays import Array
from engine.base.errors import Problem, Stopped
from engine.base.progress import part, report, unwatched, watched_by
from engine.data.diagnosis.operation import count_moves, whole_runs, without_shutdowns
from engine.data.signals import Record, Signals
from engine.models.model import Model
from engine.training.comparison import free_run_errors, relative_errors
from engine.training.evidence import Evidence
from engine.training.identify import IDENTIFY, IdentifyOptions, identify
from engine.training.live import Candidate, final_view
from engine.training.local_process.fitting import fit_local_process
from engine.training.local_process.options import LocalProcessOptions
from engine.training.process.fitting import fit_process
from engine.training.process.options import ProcessOptions
from engine.training.recipe import Recipe, Trained, ValidationUse
from engine.training.records import has_two_levels, repeats_one_path
from engine.training.search import geometric_mean
from engine.training.servo import servo_model

_FEWEST_MOVES = 4  # with fewer, no part of the log can check what another part shows
_MOST_LOCAL_PATHS = 4  # beyond them, a local process model takes longer than the search
_HELD_OUT = 0.25  # of the inputs' travel, if the validation rows cannot serve
_WHITENING_LAGS = 12
_STARTING_ROWS = 20
_DISTURBED = 0.3  # of the output's spread: predicting then counts as much as running free
# Ratios of two errors.
_AT_THE_NOISE = 1.15  # a free run's, over the noise: nothing is left to explain
_NEAR_TIE = 0.96


def run_contest(signals: Signals, recipe: Recipe) -> Trained:
    """If the user stops it, the best model so far is returned, once there is one."""
    use_validation = IdentifyOptions.parse(recipe.options).use_validation
    given = recipe.input_lags, recipe.output_lags, recipe.dead_times
    if recipe.inverse or recipe.scheduling or given != (None, None, None):
        with part(0, 0.75):
            trained = identify(signals, recipe)
        if trained.validation_use == "refitted" and not trained.stopped:
            with suppress(Problem, Stopped), part(0.75, 1):
                trained = _scored_by(trained, _quick_search(signals, recipe))
        return trained
    with part(0, 0):
        if servo := servo_model(signals, use_validation, recipe.seed):
            return servo
    contest = _Contest(signals, recipe, use_validation)
    try:
        contest.run()
    except Stopped:
        summary = f"Stopped early: the best so far is a {contest.leader.model.outline}."
        return replace(contest.leader, summary=summary, stopped=True)
    return contest.leader


class _Contest:
    """`leader` is always a whole result, so that a stop can keep it."""

    def __init__(self, signals: Signals, recipe: Recipe, use_validation: bool) -> None:
        self._signals = signals
        self._recipe = recipe
        self._use_validation = use_validation
        self._whole = without_shutdowns(whole_runs(signals, use_validation))
        with part(0, 0.05):
            options = ProcessOptions(use_validation=use_validation)
            self._evidence = fit_process(signals, options, recipe.seed, recipe.known)
        process = self._evidence.model
        refits = use_validation and bool(signals.validation)
        use: ValidationUse = "refitted" if refits else "unseen"
        self.leader = Trained(process, None, process, use, evidence=self._evidence)
        self._process_models: list[Model] = [process]

    def run(self) -> None:
        if any(not loop.excited for loop in self._evidence.loops):
            why = "No model can be found: the log shows a controller whose set point never moves."
            self.leader = replace(self.leader, summary=why)
            return
        report("Trying richer models", None, lambda: final_view(self.leader.model, 0, self._whole))
        # Along one path a controller ties the input to the output, and regions would learn the tie.
        explained_loop = self._evidence.complete and self._evidence.loops
        if not (explained_loop and repeats_one_path(self._whole)):
            with part(0.05, 0.15):
                self._try_local_process()
        split = _contest_rows(self._signals, self._use_validation)
        why = self._why_not_search(split)
        early = None
        if not why or self.leader.validation_use == "refitted":
            with part(0.15, 0.25):
                early = self._without_held_out_rows(self._signals if why else split)
        if early and self.leader.validation_use == "refitted":
            self.leader = _scored_by(self.leader, early)
        self._conclude(why)
        if early and not why:
            try:
                self._try_search(without_shutdowns(split), early.model)
            except Problem as problem:
                self._conclude(f"No richer one could be tried: {problem}")

    def _try_local_process(self) -> None:
        """It must be likelier than a linear plant, and do better than the process model does.

        That one may have friction, a zero or a ripple, for which a curve would stand in.
        """
        whole = self._whole
        inputs = np.concatenate([record.values[:, whole.inputs] for record in whole.training])
        paths = len(whole.inputs) * len(whole.outputs)
        if paths > _MOST_LOCAL_PATHS or all(map(has_two_levels, inputs.T)) or self._unstable():
            return
        try:
            fit = fit_local_process(whole, self._evidence, LocalProcessOptions(), self._recipe.seed)
        except Problem:
            return
        self._process_models.append(fit.model)
        linear, local = _errors(whole, self._evidence.model, fit.model)
        extra = max(fit.model.parameters - self._evidence.model.parameters, 0)
        # Akaike's criterion.
        predicts = _ratio(_whitened(local), _whitened(linear)) < math.exp(-extra / local.size)
        integrates = any(equation.integrates for equation in fit.model.equations)
        if fit.nonlinear and predicts and (integrates or _ratio(local, linear) < 1):
            self.leader = replace(self.leader, model=fit.model)

    def _unstable(self) -> bool:
        model = self._evidence.model
        point = model.scaling.centre
        plants = (model.linearize(point, loop.input, loop.output) for loop in self._evidence.loops)
        return any(not (plant.stable or plant.integrating) for plant in plants)

    def _why_not_search(self, split: Signals) -> str:
        """Why no richer model can win, if that is clear beforehand."""
        if self.leader.model is self._evidence.model:
            explained = self._evidence.complete
        else:
            (errors,) = _errors(self._whole, self.leader.model)
            explained = _ratio(errors, _whitened(errors)) < _AT_THE_NOISE
        if explained:
            return "It leaves nothing that the inputs could explain."
        # Under feedback, noise and loads move the inputs all the time, and test nothing.
        few_tests = bool(self._evidence.loops) and 0 < _setpoint_moves(self._whole) < _FEWEST_MOVES
        if few_tests or _moves(split, split.training) < _FEWEST_MOVES or not split.validation:
            return "The log has too few moves to check a richer one."
        if self._unstable():
            return "The plant runs away without its controller, so no free run can check another."
        return ""

    def _without_held_out_rows(self, split: Signals) -> Trained | None:
        """The leader's family, fitted on the training rows alone. None if they cannot bear it."""
        seed = self._recipe.seed
        try:
            evidence = fit_process(
                split, ProcessOptions(use_validation=False), seed, self._recipe.known
            )
            model = evidence.model
            if self.leader.model is not self._evidence.model:
                options = LocalProcessOptions(use_validation=False)
                with watched_by(lambda progress: report(progress.stage)):
                    model = fit_local_process(split, evidence, options, seed).model
        except Problem:
            return None
        return Trained(model, None, evidence.model)

    def _try_search(self, split: Signals, simple: Model) -> None:
        with part(0.25, 0.45):
            early = _quick_search(split, self._recipe)
        held_out = replace(split, training=split.validation, validation=())
        with unwatched():
            fitted = geometric_mean(np.array(_relative_errors(simple, split)))
            wins = any(
                beats(rich, simple, held_out, self._evidence, _expected_error(early, rich) / fitted)
                for rich in (early.model, early.baseline)
            )
        if not wins:
            if early.stopped:
                raise Stopped
            beaten = (replace(own, picked=False) for own in early.candidates)
            self._conclude("No richer model beats it on rows that neither was fitted on.", *beaten)
            return
        rich = early
        if not early.stopped:
            with suppress(Stopped), part(0.45, 1):
                rich = identify(without_shutdowns(self._signals), self._recipe)
        simpler = (replace(own, picked=False) for own in self.leader.candidates)
        self.leader = replace(
            _scored_by(rich, early) if rich.validation_use == "refitted" else rich,
            candidates=(*simpler, *rich.candidates),
            evidence=self._evidence,
            stopped=rich.stopped or rich is early,
        )

    def _conclude(self, why: str, *others: Candidate) -> None:
        """Give the leading process model its summary, and the candidates beside it."""
        model = self.leader.model
        family = "A process model." if model is self._evidence.model else f"A {model.outline}."
        summary = f"{family} {why}".strip()
        if model.parameters <= len(model.targets):
            summary = "No input has an effect that stands out from chance and drift."
        candidates = [
            Candidate(own.outline, own.parameters, error, own is model, target, own)
            for own in self._process_models
            for target, error in zip(own.targets, _relative_errors(own, self._whole), strict=True)
            if math.isfinite(error)
        ]
        alone = len(self._process_models) == 1 and why and not others
        self.leader = replace(
            self.leader, summary=summary, candidates=() if alone else (*candidates, *others)
        )


def beats(
    rich: Model, simple: Model, held_out: Signals, evidence: Evidence, promise: float
) -> bool:
    """Whether its free run is the better one by more than luck, and is of the plant.

    `promise` is the ratio of their errors by cross-validation within the training rows, which
    counts as much as the ratio on the `held_out` rows. Two models that differ slowly are told apart
    by as many trials as the inputs have moves, whatever the number of samples.

    Under feedback the best free run may be the controller's inverse, which moves the output the
    wrong way. It is also biased, by as much as the disturbance is large, and then predicts worse.
    """
    simple_errors, rich_errors = _errors(held_out, simple, rich)
    if not np.isfinite(rich_errors).all():
        return False
    point = evidence.model.scaling.centre
    for loop in evidence.loops:
        plants = (own.linearize(point, loop.input, loop.output) for own in (evidence.model, rich))
        if loop.certain and [own.direction for own in plants] == [loop.direction, -loop.direction]:
            return False
    if not np.isfinite(simple_errors).all():
        return True
    ratio = math.sqrt(promise * _ratio(rich_errors, simple_errors))
    if evidence.loops:
        disturbed = geometric_mean(np.array(relative_errors(rich_errors, held_out, rich.targets)))
        predicting = _ratio(_whitened(rich_errors), _whitened(simple_errors))
        ratio *= max(predicting, 1) ** min(disturbed / _DISTURBED, 3) ** 2
    samples = sum(map(_independent_samples, (rich_errors - simple_errors).T))
    trials = max(samples, 0 if evidence.loops else _moves(held_out, held_out.training), 1)
    standard_error = (2 * trials) ** -0.5  # of the logarithm of an RMSE
    return ratio < min(math.exp(-standard_error), _NEAR_TIE)


def _quick_search(split: Signals, recipe: Recipe) -> Trained:
    """On the training rows alone."""
    options = {**recipe.options, "effort": "quick", "use_validation": False}
    return identify(split, replace(recipe, options=options))


def _expected_error(searched: Trained, model: Model) -> float:
    """Of one of a search's models; infinite if the search was stopped before it knew."""
    errors = [own.error for own in searched.candidates if own.model is model]
    return geometric_mean(np.array(errors or [math.inf]))


def _scored_by(trained: Trained, early: Trained) -> Trained:
    return replace(trained, before_refit=(early.model, early.baseline))


def _contest_rows(signals: Signals, use_validation: bool) -> Signals:
    """Training and held-out rows. Validation rows at rest get the last moves before them."""
    validation = signals.validation if use_validation else ()
    if _moves(signals, validation):
        return signals
    kept: list[Record] = []
    held_out: list[Record] = []
    for record in signals.training:
        travel = abs(np.diff(record.values[:, signals.inputs], axis=0))
        travel = np.cumsum(travel @ (1 / np.maximum(travel.sum(axis=0), 1e-300)))
        cut = int(travel.searchsorted((1 - _HELD_OUT) * travel[-1])) if len(travel) else 0
        cut = max(cut - _STARTING_ROWS, len(record.values) // 2)
        for records, rows in ((kept, slice(cut)), (held_out, slice(cut, None))):
            if len(record.values[rows]):
                records.append(Record(record.values[rows], record.measured[rows]))
    return replace(signals, training=tuple(kept), validation=tuple(held_out))


def _moves(signals: Signals, records: tuple[Record, ...]) -> int:
    """Of the inputs. What is small beside their range in training is none."""
    reach = np.ptp(np.concatenate([own.values for own in signals.training]), axis=0)
    count = 0
    for record in records:
        moving = [at for at in signals.inputs if np.ptp(record.values[:, at]) > reach[at] / 10]
        count += count_moves(record.values[:, moving].T)
    return count


def _setpoint_moves(signals: Signals) -> int:
    """Zero if none is logged."""
    logged = [own.setpoints for own in signals.training if own.setpoints is not None]
    return sum(count_moves(own[:, np.isfinite(own).all(axis=0)].T) for own in logged)


def _errors(signals: Signals, *models: Model) -> list[Array]:
    """Of free runs from the same starts."""
    start = max(_STARTING_ROWS, *(model.memory for model in models))
    return [free_run_errors(model, signals, start) for model in models]


def _relative_errors(model: Model, signals: Signals) -> list[float]:
    return relative_errors(free_run_errors(model, signals), signals, model.targets)


def _ratio(errors: Array, others: Array) -> float:
    """Of their RMSEs, in the geometric mean over the outputs."""
    with np.errstate(all="ignore"):
        ratios = (np.mean(errors**2, axis=0) + 1e-300) / (np.mean(others**2, axis=0) + 1e-300)
        return float(np.exp(np.log(ratios).mean() / 2))


def _whitened(errors: Array) -> Array:
    """What each output's errors hold that their own past does not foretell: drift is taken out."""
    if len(errors) <= 3 * _WHITENING_LAGS or not np.isfinite(errors).all():
        return errors
    columns = []
    for own in errors.T:
        table = np.lib.stride_tricks.sliding_window_view(own - own.mean(), _WHITENING_LAGS + 1)
        weights = np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
        columns.append(table[:, -1] - table[:, :-1] @ weights)
    return np.column_stack(columns)


def _independent_samples(values: Array) -> float:
    """Bartlett's number for the variance of a first-order autoregressive signal."""
    correlation = float(values[1:] @ values[:-1] / (values @ values + 1e-300))
    return len(values) * (1 - correlation**2) / (1 + correlation**2)


CONTEST = replace(
    IDENTIFY,
    summary="Lets the families of models compete, from a process model to local model networks.",
    fit=run_contest,
)

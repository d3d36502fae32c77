"""Identify from start to end: linear models first, then a search with regions for each target."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.data.regression import build_regression
from engine.data.signals import Signals
from engine.errors import Stopped
from engine.identify.committee import choose, refitted
from engine.identify.options import IdentifyOptions
from engine.identify.plan import Plan, make_plan
from engine.identify.search import Search
from engine.identify.trial import Trial
from engine.identify.verdict import candidates, predictor_of, summary
from engine.live import live_view
from engine.model import Predictor
from engine.progress import Progress, Report, silent
from engine.recipe import Recipe, Trained
from engine.refine.runs import shortened


def identify(signals: Signals, recipe: Recipe, report: Report = silent) -> Trained:
    """If `report` stops the search, the best so far is returned, once there is one."""
    options = IdentifyOptions.parse(recipe.options)
    plan = make_plan(signals, recipe, lambda progress: report(replace(progress, fraction=0)))
    job = _Identification(plan, options, report)
    try:
        job.run()
    except Stopped:
        if not job.has_model:
            raise
        return job.result(stopped=True)
    return job.result(stopped=False)


class _Identification:
    def __init__(self, plan: Plan, options: IdentifyOptions, report: Report) -> None:
        self._plan, self._options, self._report = plan, options, report
        self._searches: dict[int, Search] = {}  # these three by the target's place in the plan
        self._linear: dict[int, Trial] = {}
        self._chosen: dict[int, list[Trial]] = {}
        self._baseline: list[Predictor] = []
        self._finished: list[Predictor] = []
        self._stage, self._place, self._budget = "Fitting linear models", 0, math.inf
        self._refitted = False
        self._picture: tuple[object, object] = None, None

    @property
    def has_model(self) -> bool:
        last = self._searches.get(len(self._plan.targets) - 1)
        return last is not None and bool(self._linear.get(self._place) or last.ranked(linear=True))

    def run(self) -> None:
        places = range(len(self._plan.targets))
        for self._place in places:
            search = self._start(self._baseline)
            self._linear[self._place] = search.ranked(linear=True)[0]
            self._baseline.append(predictor_of([self._linear[self._place]], search))
        for self._place in places:
            self._search_regions(self._start(self._finished) if self._place else self._searches[0])

    def result(self, stopped: bool) -> Trained:
        plan, predictors = self._plan, list(self._finished)
        for place in range(len(self._baseline), len(plan.targets)):
            self._linear[place] = self._searches[place].ranked(linear=True)[0]
            self._baseline.append(predictor_of([self._linear[place]], self._searches[place]))
        for place in range(len(predictors), len(plan.targets)):
            search = self._searches[place]
            if place not in self._chosen:
                self._chosen[place] = choose(search, 1) or [self._linear[place]]
            predictors.append(predictor_of(self._chosen[place], search))
        model, places = plan.model(predictors), range(len(plan.targets))
        chosen = [self._chosen[place] for place in places]
        return Trained(
            model,
            plan.describe(model),
            plan.model(self._baseline),
            "unseen" if not plan.held_out else "refitted" if self._refitted else "chose",
            summary(chosen, [self._linear[place] for place in places], stopped),
            tuple(
                candidate
                for place in places
                for candidate in candidates(self._searches[place], chosen[place], self._name(place))
            ),
            stopped,
        )

    def _start(self, earlier: Sequence[Predictor]) -> Search:
        task = self._plan.task(earlier, lambda _: self._tick())
        search = self._searches[self._place] = Search(task, self._tick)
        search.try_linear()
        return search

    def _search_regions(self, search: Search) -> None:
        plan, options = self._plan, self._options
        self._stage = "Trying regions"
        self._budget = options.work * (2.5 + 0.0012 * len(search.task.training))
        search.try_gated(self._budget, np.random.default_rng([plan.recipe.seed, self._place]))
        self._stage = "Refitting the best"
        chosen = self._chosen[self._place] = choose(search, options.committee, self._tick)
        with_validation = options.refit or not plan.held_out
        runs = plan.all_runs(self._finished, with_validation, lambda _: self._tick())
        if len(runs) > len(search.task.training):
            chosen = self._chosen[self._place] = refitted(chosen, runs, self._tick)
            self._refitted = with_validation
        self._finished.append(predictor_of(chosen, search))

    def _name(self, place: int) -> str:
        several = len(self._plan.targets) > 1
        return self._plan.signals.channels[self._plan.targets[place]].name * several

    def _tick(self) -> None:
        search, fraction = self._searches.get(self._place), 0.0
        if search and math.isfinite(self._budget):
            own = 0 if len(self._finished) < self._place else search.progress
            fraction = (self._place + 0.9 * own) / len(self._plan.targets)
        stage = f"{self._stage} for {name}" if (name := self._name(self._place)) else self._stage
        drawable = search and search.ranked(linear=True)
        self._report(Progress(stage, fraction, self._view if drawable else None))

    def _view(self) -> object:
        """The best trial so far. It is drawn anew only when another trial has finished."""
        search, plan = self._searches[self._place], self._plan
        if self._picture[0] is not (trials := search.trials):
            best = choose(search, 1)
            predictor = predictor_of(best, search)
            some = shortened(plan.signals, 6000)
            data = build_regression(some, plan.scaling, predictor.target, predictor.terms)
            tried = candidates(search, best, self._name(self._place))
            self._picture = trials, live_view(data, predictor.fitted, tried)
        return self._picture[1]

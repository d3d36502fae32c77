"""The search for one target: rounds of trials, each drawn from the best of those before."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from engine.identify import proposals
from engine.identify.task import Task
from engine.identify.trial import Trial
from engine.parallel import in_parallel
from engine.progress import Report

ROUND = 6  # trials that do not know of each other; fixed, so that the cores do not matter
EXPLORE = 0.4


@dataclass
class Search:
    task: Task
    tick: Callable[[], None]
    trials: list[Trial] = field(default_factory=list)
    families: dict[Trial, int] = field(default_factory=dict)
    progress: float = 0.0  # the share of the budget that is spent

    @property
    def work(self) -> float:
        return sum(trial.work for trial in self.trials)

    def ranked(self, linear: bool) -> list[Trial]:
        usable = (t for t in self.trials if t.linear == linear and math.isfinite(t.score))
        return sorted(usable, key=lambda trial: trial.score)

    def try_linear(self) -> None:
        orders = proposals.linear_lags(self.task)
        self._run([partial(proposals.linear_trial, self.task, lags) for lags in orders])

    def try_gated(self, budget: float, rng: np.random.Generator) -> None:
        linear, count = self.ranked(linear=True), 0
        # The best order for a linear model is often too high: it mimics what is not linear.
        weights = np.array(
            [1 / (2 + rank) / len(t.draft.features) for rank, t in enumerate(linear)]
        )
        spent = self.work
        while self.progress < 1:
            jobs, families = [], []
            leaders = self.leaders()
            for _ in range(ROUND):
                seed = int(rng.integers(1 << 31))
                if self.progress < EXPLORE or not leaders:
                    base = linear[rng.choice(len(linear), p=weights / weights.sum())]
                    kind = proposals.GATES[count % len(proposals.GATES)]
                    jobs.append(partial(proposals.gated_trial, self.task, base, kind, seed))
                    families.append(count := count + 1)
                else:
                    gaps = np.array([t.score - leaders[0].score for t in leaders[:6]])
                    odds = 1 / (1 + np.arange(len(gaps))) / (1 + (gaps / 0.4) ** 2)
                    parent = leaders[rng.choice(len(gaps), p=odds / odds.sum())]
                    jobs.append(partial(proposals.varied_trial, self.task, parent, seed))
                    families.append(self.families[parent])
            self.families.update(zip(self._run(jobs), families, strict=True))
            self.progress = min((self.work - spent) / budget, 1)

    def leaders(self) -> list[Trial]:
        """The best descendant of each new gated model, best first."""
        best: dict[int, Trial] = {}
        for trial in self.ranked(linear=False):
            best.setdefault(self.families.get(trial, -1), trial)
        return list(best.values())

    def _run(self, jobs: Sequence[Callable[[Report], Trial]]) -> list[Trial]:
        before, finished = list(self.trials), {}
        for index, trial in in_parallel(jobs, self.tick):
            finished[index] = trial
            self.trials = before + [finished[place] for place in sorted(finished)]
        return self.trials[len(before) :]

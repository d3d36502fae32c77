"""Errors of drafts on a set of runs, and their normal equations, in bounded memory."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from engine.arrays import Array, chunks, readonly
from engine.progress import Progress, Report, silent
from engine.refine import kernels
from engine.refine.draft import Draft
from engine.refine.runs import Runs

_CACHED_SLOPES = 100_000  # as many as stay in a core's cache


class Simulation:
    """Drafts of different targets, run together. Their free weights form one vector."""

    def __init__(self, drafts: Sequence[Draft], runs: Runs, report: Report = silent) -> None:
        self.drafts, self.runs, self.report = tuple(drafts), runs, report
        self.weights = np.concatenate([draft.weights[draft.free] for draft in drafts])
        self.targets = readonly(runs.table([(draft.target, 0) for draft in drafts]))
        self._wiring = wire(drafts)
        features = np.zeros((len(runs), self._wiring[0][-1, 0]))
        for draft, base in zip(drafts, self._wiring[0][:, 0].tolist(), strict=False):
            features[:, base] = runs.lagged((draft.target, 1)) * draft.integrates
            features[:, base + 1 : base + len(draft.features) + 2] = draft.table(runs, report)
        self._features = readonly(features)
        self.importance = np.array([1 / draft.target_spread for draft in drafts])
        self._all_measured = bool(runs.measured.all())
        self._error_count = len(drafts) * np.count_nonzero(runs.measured)
        self._longest_loop = int(self._wiring[4][:, 2].max(initial=0))
        self._ages: dict[int, kernels.Unsigned] = {}

    def with_weights(self, weights: Array) -> tuple[Draft, ...]:
        pieces = np.split(weights, np.cumsum([draft.size for draft in self.drafts])[:-1])
        return tuple(map(Draft.with_weights, self.drafts, pieces))

    def errors(self, weights: Array, horizon: int) -> Array:
        """(measured rows, targets) over each target's spread, restarting every `horizon` rows."""
        deviations, none = np.empty(self.targets.shape), np.empty((0, 0, 0))
        for some in chunks(len(deviations), 1 + 10_000_000 // len(weights)):
            self._run(weights, horizon, some, deviations, none)
        scored = deviations if self._all_measured else deviations[self.runs.measured]
        with np.errstate(all="ignore"):
            return np.asarray(scored * -self.importance)

    def error(self, weights: Array, horizon: int) -> float:
        """The root of the errors' mean square; infinite if the run diverges."""
        errors = self.errors(weights, horizon).ravel()
        with np.errstate(all="ignore"):
            error = float(np.sqrt(errors @ errors / len(errors)))
        return max(error, 1e-12) if error < 1e6 else np.inf

    def normal_equations(
        self, weights: Array, horizon: int, blocks: int = 1
    ) -> tuple[Array, Array, Array]:
        """JᵀJ, Jᵀe and eᵀe of each of so many consecutive blocks, over the number of all errors."""
        count, heads, rows = len(weights), len(self.drafts), len(self.runs)
        size = -(-rows // blocks)
        ring = max(self._longest_loop + 1, min(rows, max(256, _CACHED_SLOPES // (count * heads))))
        deviations, slopes = np.empty(self.targets.shape), np.empty((heads, ring, count + 1))
        sums = np.zeros((blocks, count + 1, count + 1))
        with np.errstate(all="ignore"):
            for start, stop in pairwise(
                sorted({*range(0, rows, ring), *range(0, rows, size), rows})
            ):
                self._run(weights, horizon, slice(start, stop), deviations, slopes)
                for head, importance in enumerate(self.importance):
                    both = slopes[head, start % ring :][: stop - start]
                    if not self._all_measured:
                        both = both[self.runs.measured[start:stop]]
                    sums[start // size] += both.T @ both * (importance**2 / self._error_count)
        return sums[:, :-1, :-1], sums[:, -1, :-1], sums[:, -1, -1] + 1e-24

    def _run(
        self, weights: Array, horizon: int, rows: slice, deviations: Array, slopes: Array
    ) -> None:
        self.report(Progress("Refining", 0))
        if horizon not in self._ages:
            self._ages[horizon] = readonly((self.runs.positions % horizon).astype(np.uint64))
        data = readonly(weights), self._features, self.targets, self._ages[horizon]
        kernels.simulate(self._wiring, *data, rows.start, rows.stop, deviations, slopes)


def wire(drafts: Sequence[Draft]) -> kernels.Wiring:
    """How the kernel finds its way. Each draft is a head, whose features follow its base value.

    heads: where each head's features, members and loops begin. members: where each member's rows
    begin. bounds: where each row's weights begin. sources: each weight's feature. loops: a feature,
    and the head and lag that feed back into it with `loop_gains`. limits: of each head.
    """
    head_of = {draft.target: head for head, draft in enumerate(drafts)}
    heads, loops, gains, sources = [(0, 0, 0)], list[tuple[int, int, int, bool]](), [], []
    for draft in drafts:
        base = heads[-1][0]
        sources.append(base + 1 + np.nonzero(draft.free)[2])
        fed = [((draft.target, 1), base, 1.0)] if draft.integrates else []
        for index, feature in enumerate(draft.features):
            if feature.column in head_of:
                fed += [(t, base + 1 + index, g / draft.spread[index]) for t, g in feature.gains]
        fed.sort()
        for place, (term, index, gain) in enumerate(fed, 1):
            last = place == len(fed) or fed[place][0] != term
            loops.append((index, head_of[term[0]], term[1], last))
            gains.append(gain)
        members = heads[-1][1] + len(draft.members)
        heads.append((base + len(draft.features) + 2, members, len(loops)))
    row_sizes = np.concatenate([[0], *(draft.free.sum(axis=2).ravel() for draft in drafts)])
    return (
        np.array(heads, np.uint64),
        np.cumsum([0, *(2 * size for draft in drafts for size in draft.members)], dtype=np.uint64),
        np.cumsum(row_sizes).astype(np.uint64),
        np.concatenate(sources).astype(np.uint64),
        np.array(loops, np.uint64).reshape(-1, 4),
        np.array(gains, float),
        np.array([draft.limits for draft in drafts], float),
    )

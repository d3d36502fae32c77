"""A model's estimates over one use of a data set, on the raw rows."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import Array, Frozen, Mask
from engine.data.dataset import SCORED_USES, DataSet, Use
from engine.model import Model
from engine.preparation.pipeline import Pipeline, Stretch
from engine.progress import Report, part, silent
from engine.validation.replay import FREE_RUN, replay
from engine.validation.scores import Score, score


@dataclass(frozen=True, eq=False)
class Response(Frozen):
    time: Array  # (rows,), with the runs laid end to end
    values: Array  # (rows, channels), as measured
    estimates: Array  # (rows, targets)
    scored: Mask
    joined: Mask  # whether the next row belongs to the same stretch
    scores: tuple[Score, ...]  # one for each target; none if nothing could be scored

    def score_of(self, channel: str) -> Score | None:
        return next((own for own in self.scores if own.channel == channel), None)


def respond(
    model: Model,
    pipeline: Pipeline,
    dataset: DataSet,
    use: Use,
    horizon: int,
    report: Report = silent,
    stretches: list[Stretch] | None = None,
) -> Response | None:
    """None if the data set has no rows for this use. `stretches` saves cutting them again."""
    stretches = pipeline.stretches(dataset, use) if stretches is None else stretches
    if not stretches:
        return None
    replays = [replay(model, pipeline, s.time, s.values, horizon, None, report) for s in stretches]
    values = np.concatenate([stretch.values for stretch in stretches])
    estimates = np.concatenate([replayed.estimates for replayed in replays])
    scored = np.concatenate([replayed.scored for replayed in replays])
    starts = [
        offset + run.time[0] for offset, run in zip(dataset.offsets, dataset.runs, strict=True)
    ]
    time = np.concatenate([stretch.time + starts[stretch.run] for stretch in stretches])
    joined = np.ones(len(time), bool)
    joined[np.cumsum([len(stretch.time) for stretch in stretches]) - 1] = False
    scores = score_targets(model, use, horizon, values, estimates, scored)
    return Response(time, values, estimates, scored, joined, scores)


def score_targets(
    model: Model, use: str, horizon: int, values: Array, estimates: Array, scored: Mask
) -> tuple[Score, ...]:
    scores = (
        score(model.channels[target].name, use, horizon, values[:, target], estimated, scored)
        for target, estimated in zip(model.targets, estimates.T, strict=True)
    )
    return tuple(found for found in scores if found)


def standard_scores(
    model: Model, pipeline: Pipeline, dataset: DataSet, report: Report = silent
) -> tuple[Score, ...]:
    """One step ahead and running free, on training, validation and test data."""
    scores: list[Score] = []
    for index, use in enumerate(SCORED_USES):
        stretches, share = (
            pipeline.stretches(dataset, use),
            part(report, index / 3, (index + 1) / 3),
        )
        for horizon in (1, FREE_RUN):
            if response := respond(model, pipeline, dataset, use, horizon, share, stretches):
                scores += response.scores
    return tuple(scores)

"""A fitted dynamic model: one predictor for each estimated channel, run together."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.arrays import Array, Frozen, Indices, chunks, readonly
from engine.data.regression import reach
from engine.data.scaling import Scaling
from engine.data.signals import Channel
from engine.data.structure import Term
from engine.forms import Form, Interpolator, kernels
from engine.options import Value
from engine.progress import Progress, Report, silent
from engine.quantizers.codebook import Codebook


@dataclass(frozen=True, eq=False)
class Fitted:
    """What a method returns."""

    form: Form
    codebook: Codebook | None = None
    curves: Mapping[str, Array] = field(default_factory=dict)  # by label; one value per step
    chosen: Mapping[str, Value] = field(default_factory=dict)  # picked on validation data


@dataclass(frozen=True, eq=False)
class Predictor:
    """target(t) = the form at the scaled terms, kept within `limits`, then unscaled."""

    target: int
    terms: tuple[Term, ...]
    fitted: Fitted
    limits: tuple[float, float] = (-math.inf, math.inf)  # scaled

    @property
    def form(self) -> Form:
        return self.fitted.form


@dataclass(frozen=True, eq=False)
class Model(Frozen):
    channels: tuple[Channel, ...]  # the plant's inputs, then its outputs
    sample_time: float
    scaling: Scaling
    predictors: tuple[Predictor, ...]

    @property
    def targets(self) -> list[int]:
        return [predictor.target for predictor in self.predictors]

    @property
    def drivers(self) -> list[int]:
        """The columns that must be given: the inputs, or the outputs of an inverse model."""
        return [column for column in range(len(self.channels)) if column not in self.targets]

    @property
    def inverse(self) -> bool:
        return self.channels[self.targets[0]].role == "input"

    @property
    def memory(self) -> int:
        """How many samples the model looks back."""
        return max(reach(predictor.terms)[0] for predictor in self.predictors)

    @property
    def lead(self) -> int:
        """How many samples an inverse model looks ahead."""
        return max(reach(predictor.terms)[1] for predictor in self.predictors)

    @property
    def parameters(self) -> int:
        return sum(predictor.form.parameters for predictor in self.predictors)

    @property
    def coherent(self) -> bool:
        """Whether its parts fit together, as those of a model from a file might not."""
        return all(
            p.form.takes(len(p.terms))
            and all(
                0 <= column < len(self.scaling.centre) for column, _ in (*p.terms, (p.target, 0))
            )
            and (
                not (book := p.fitted.codebook)
                or book.centres.shape[1] == len(book.sees) == len(p.terms)
            )
            for p in self.predictors
        )

    def simulate(self, values: Array, initial: int, report: Report = silent) -> Array:
        """Run free from the first `initial` rows (at least one) of (samples, channels).

        Returns (samples, targets). The first row is taken to have been held before the record,
        and the last after it. Once a run diverges it is NaN.
        """
        rows = np.arange(len(values))
        estimates = self.forecast(values, np.full(len(rows), initial - 1), rows * 1.0, report)
        estimates[:initial] = values[:initial, self.targets]
        return estimates

    def predict(self, values: Array, horizon: int = 1, report: Report = silent) -> Array:
        """Estimate each row from the measured targets up to `horizon` rows before it."""
        rows, initial = np.arange(len(values)), max(self.memory, 1)
        origins = np.maximum(rows - horizon, initial - 1)
        estimates = self.forecast(values, origins, rows * 1.0, report)
        estimates[:initial] = values[:initial, self.targets]
        return estimates

    def forecast(
        self, values: Array, origins: Indices, positions: Array, report: Report = silent
    ) -> Array:
        """Estimate the targets at fractional row `positions`, each from its row in `origins`."""
        measured = readonly(self.scaling.apply(values))
        work, state = measured.copy(), np.zeros(2, np.int64)
        estimates = np.empty((len(origins), len(self.predictors)))
        fresh = np.diff(origins, prepend=origins[:1]) != 0
        steps = int((positions - origins)[fresh].max(initial=1))
        for some in chunks(len(origins), max(1, self._steps_per_call // steps)):
            report(Progress("Simulating", some.start / len(origins)))
            queries = readonly(origins[some]), readonly(positions[some])
            kernels.forecast(self._program, measured, work, state, *queries, estimates[some])
        return estimates * self.scaling.spread[self.targets] + self.scaling.centre[self.targets]

    @cached_property
    def _steps_per_call(self) -> int:
        """About 30 ms of work."""
        effort = sum(
            p.form.parameters * (len(p.terms) if isinstance(p.form, Interpolator) else 1)
            for p in self.predictors
        )
        return 30_000_000 // (effort + 100)

    @cached_property
    def _program(self) -> tuple[Indices, Array, Indices, Indices, Array]:
        shapes, tables = zip(*(p.form.packed() for p in self.predictors), strict=True)
        return (
            _stack_padded(list(shapes)).astype(np.int64),
            _stack_padded(list(tables)),
            _stack_padded([np.array(p.terms) for p in self.predictors]).astype(np.int64),
            np.array([(p.target, len(p.terms)) for p in self.predictors]),
            np.array([p.limits for p in self.predictors], dtype=float),
        )


def _stack_padded(arrays: list[Array]) -> Array:
    stacked = np.zeros((len(arrays), *np.max([array.shape for array in arrays], axis=0)))
    for layer, array in zip(stacked, arrays, strict=True):
        layer[tuple(map(slice, array.shape))] = array
    return stacked

"""The optional steps of a preparation. What a step learns, it learns from training data alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from engine.base.arrays import Array, Mask, thinned
from engine.base.errors import Problem
from engine.base.options import Options, option
from engine.data.sampling.prepared import Prepared

_MOST_HALF_WIDTH = 3000


@dataclass(frozen=True)
class BaseStep(Options):
    title: ClassVar[str]

    def learn(self, training: Sequence[Prepared], outputs: Mask) -> Array:
        """The parameters to store: one column for each channel."""
        return np.zeros((0, len(outputs)))

    def apply(self, data: Prepared, learnt: Array) -> Prepared:
        raise NotImplementedError

    def describe(self, learnt: Array, names: Sequence[str]) -> str:
        raise NotImplementedError


@dataclass(frozen=True)
class Decimate(BaseStep):
    title = "Decimate"
    factor: int = option(
        2,
        "Factor",
        "Keep one sample in this many, after an anti-aliasing filter.",
        low=2,
        high=1000,
    )

    def apply(self, data: Prepared, learnt: Array) -> Prepared:
        smooth = _low_pass(data, 0.4 / self.factor, 3 * self.factor)
        last = len(data.values) - 1
        kept = np.minimum(np.arange(math.ceil(last / self.factor) + 1) * self.factor, last)
        return replace(
            data,
            values=smooth.values[kept],
            measured=smooth.measured[kept],
            known=smooth.known[kept],
            sample_time=data.sample_time * self.factor,
            positions=data.positions / self.factor,
        )

    def describe(self, learnt: Array, names: Sequence[str]) -> str:
        return (
            f"Low-pass filter every channel against aliasing, and keep 1 sample in {self.factor}."
        )


@dataclass(frozen=True)
class LowPass(BaseStep):
    title = "Low-pass filter"
    cutoff: float = option(
        0.2,
        "Cut-off [× Nyquist]",
        "As a share of the Nyquist frequency, half the sampling rate.",
        low=3 / _MOST_HALF_WIDTH,
        high=0.95,
    )

    def apply(self, data: Prepared, learnt: Array) -> Prepared:
        return _low_pass(data, self.cutoff / 2, math.ceil(2 / self.cutoff))

    def describe(self, learnt: Array, names: Sequence[str]) -> str:
        return f"Low-pass filter every channel at {self.cutoff:g} of the Nyquist frequency."


@dataclass(frozen=True)
class Detrend(BaseStep):
    title = "Remove offset or trend"
    remove: str = option(
        "offset",
        "Remove",
        "Each channel's training mean (offset), or also the outputs' drift with time (trend).",
        choices=("offset", "trend"),
    )

    def learn(self, training: Sequence[Prepared], outputs: Mask) -> Array:
        values = np.concatenate([data.values for data in training])
        time = np.concatenate([data.time for data in training])
        mean, centred = values.mean(axis=0), time - time.mean()
        slope = np.zeros_like(mean)
        if self.remove == "trend":
            if len(time) < 3:
                raise Problem("There are too few training samples to find a trend.")
            # What the inputs explain, through lags of any likely length, is not drift.
            inputs = [_lags_of(data.values[:, ~outputs] - mean[~outputs]) for data in training]
            causes = np.column_stack([centred, np.concatenate(inputs)])
            causes -= causes.mean(axis=0)
            sizes = np.maximum(np.abs(causes).max(axis=0), 1e-300)
            some = thinned(len(time), 100_000)
            weights = np.linalg.lstsq(causes[some] / sizes, (values - mean)[some])[0]
            slope = outputs * weights[0] / sizes[0]
        return np.array([mean - slope * time.mean(), slope])

    def apply(self, data: Prepared, learnt: Array) -> Prepared:
        values = data.values - learnt[0] - data.time[:, None] * learnt[1]
        return replace(data, values=values, removed=data.removed + learnt)

    def describe(self, learnt: Array, names: Sequence[str]) -> str:
        parts = [
            f"{offset:.10g}{f' {slope:+.10g}·t' if slope else ''} from {name}"
            for name, (offset, slope) in zip(names, learnt.T, strict=True)
        ]
        clock = ", with t the seconds since the run began" if learnt[1].any() else ""
        return f"Subtract {', '.join(parts)}{clock}; add it back to the estimates."


@dataclass(frozen=True)
class Despike(BaseStep):
    title = "Remove spikes"
    width: int = option(2, "Longest spike", "In samples.", low=1, high=50)
    threshold: float = option(
        4.0,
        "Threshold",
        "A spike lies further from the running median than this many usual steps of its output.",
        low=0.1,
        high=1000,
    )

    def learn(self, training: Sequence[Prepared], outputs: Mask) -> Array:
        steps = np.concatenate([np.abs(np.diff(data.values, axis=0)) for data in training])
        usual = [np.quantile(own[own > 0], 0.75) if own.any() else np.inf for own in steps.T]
        return np.where(outputs, self.threshold * np.array(usual), np.inf)[None]

    def apply(self, data: Prepared, learnt: Array) -> Prepared:
        from scipy.ndimage import median_filter

        values = data.values.copy()
        for column in np.flatnonzero(np.isfinite(learnt[0])):
            own = values[:, column]
            median = median_filter(own, 2 * self.width + 1, mode="mirror")
            np.copyto(own, median, where=np.abs(own - median) > learnt[0, column])
        return _looking_ahead(data, values, self.width)

    def describe(self, learnt: Array, names: Sequence[str]) -> str:
        return f"Replace spikes of up to {self.width} samples in the outputs by the running median."


Step = Decimate | LowPass | Detrend | Despike
STEPS: dict[str, type[Step]] = {
    "decimate": Decimate,
    "filter": LowPass,
    "detrend": Detrend,
    "despike": Despike,
}


def _lags_of(inputs: Array) -> Array:
    from scipy.signal import lfilter

    poles = 1 - 0.5 ** np.arange(7)
    return np.hstack(
        [lfilter([1 - a], [1, -a], inputs - inputs[0], axis=0) + inputs[0] for a in poles]
    )


def _low_pass(data: Prepared, cycles_per_sample: float, half_width: int) -> Prepared:
    """A symmetric windowed-sinc filter, which delays nothing."""
    from scipy.signal import oaconvolve

    taps = np.sinc(2 * cycles_per_sample * np.arange(-half_width, half_width + 1))
    taps *= np.hamming(len(taps))
    # Filtering the deviation from the first sample keeps a constant channel exactly constant.
    first = data.values[0]
    padded = np.pad(data.values - first, ((half_width,) * 2, (0, 0)), "reflect", reflect_type="odd")
    smooth = np.column_stack([oaconvolve(own, taps / taps.sum(), "valid") for own in padded.T])
    # Near the ends the filter has seen padding, which obeys no plant, so no fit may rest on it.
    inner = data.measured.copy()
    inner[: 2 * half_width] = inner[-half_width:] = False
    return _looking_ahead(replace(data, measured=inner), smooth + first, half_width)


def _looking_ahead(data: Prepared, values: Array, samples: int) -> Prepared:
    furthest = np.minimum(np.arange(len(values)) + samples, len(values) - 1)
    return replace(data, values=values, known=data.known[furthest])

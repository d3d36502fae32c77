"""A discrete transfer function with dead time, and the figures that an engineer reads from it."""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Array, Frozen

Complex = NDArray[np.complex128]

# A pole this close to the unit circle cannot be told from one on it by differencing a model.
ON_CIRCLE = 1e-7
MOST_STEP_SAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class Transfer(Frozen):
    """z^-delay * numerator / denominator, both in rising powers of 1/z, in engineering units."""

    numerator: Array
    denominator: Array  # starts with one
    delay: int  # samples; negative if an inverse model looks ahead
    sample_time: float

    @cached_property
    def poles(self) -> Complex:
        return np.roots(self.denominator).astype(complex)

    @cached_property
    def zeros(self) -> Complex:
        return np.roots(self.numerator).astype(complex)

    @property
    def flat(self) -> bool:
        """Whether the input has no effect at all."""
        return not self.numerator.any()

    @property
    def radius(self) -> float:
        return float(np.abs(self.poles).max(initial=0))

    @property
    def stable(self) -> bool:
        return self.radius < 1 - ON_CIRCLE

    @property
    def integrating(self) -> bool:
        return self.radius < 1 + ON_CIRCLE and bool((abs(self.poles - 1) < ON_CIRCLE).any())

    @property
    def gain(self) -> float:
        """The slope of the static curve."""
        rise, run = float(self.numerator.sum()), float(self.denominator.sum())
        if self.flat:
            return 0.0
        return math.copysign(math.inf, rise) if self.integrating or not run else rise / run

    @property
    def apparent_delay(self) -> int:
        """Samples until the step response first moves at a tenth of its greatest speed.

        A fitted model often has small coefficients inside the dead time, which `delay` counts.
        """
        if self.radius > 1 + ON_CIRCLE:
            return self.delay
        time, values = self.step(self.settling_samples)
        speed = abs(np.diff(values, prepend=0))
        return round(float(time[(speed >= 0.1 * speed.max()).argmax()]) / self.sample_time)

    @property
    def dead_time(self) -> float:
        """Seconds, beyond the one sample that any sampled plant takes to answer."""
        return max(self.apparent_delay - 1, 0) * self.sample_time

    @cached_property
    def modes(self) -> Complex:
        """The poles, one of each complex pair, by falling share in the step response.

        The slowest pole of a fitted model is often all but cancelled by a zero, so the share is
        the area under the pole's own transient. Poles that do not decay come first.
        """
        poles = self.poles
        apart = poles[:, None] - poles
        apart[apart == 0] = 1e-8
        np.fill_diagonal(apart, 1)
        with np.errstate(all="ignore"):
            height = np.polyval(self.numerator, poles) * poles ** len(poles) / apart.prod(axis=1)
            area = np.nan_to_num(abs(height / (poles - 1)) / (1 - abs(poles)))
        area[abs(poles) > 1 - ON_CIRCLE] = math.inf
        ranked = poles[np.lexsort((-abs(poles), -area))]
        return np.asarray(ranked[ranked.imag >= 0])

    def time_constant(self, pole: complex) -> float:
        """Seconds in which a pole's transient shrinks by e; negative if it grows."""
        if abs(abs(pole) - 1) < ON_CIRCLE:
            return math.inf
        return -self.sample_time / math.log(abs(pole)) if pole else 0.0

    def oscillation(self, pole: complex) -> tuple[float, float]:
        """A complex or negative pole's period in seconds, and its damping ratio."""
        rate = cmath.log(pole)
        return 2 * math.pi * self.sample_time / abs(rate.imag), -rate.real / abs(rate)

    @property
    def dominant_time_constant(self) -> float:
        return self.time_constant(self.modes[0]) if len(self.modes) else 0.0

    def fraction(self, angles: Array) -> tuple[Complex, Complex]:
        """The numerator with its delay, and the denominator, at `angles` in radians a sample."""
        return (
            _on_circle(self.numerator, angles) * np.exp(-1j * self.delay * angles),
            _on_circle(self.denominator, angles),
        )

    def bode(self, angles: Array) -> tuple[Array, Array]:
        """Magnitude, and unwrapped phase in degrees; a negative gain starts at -180."""
        response = _on_circle(self.numerator, angles) / _on_circle(self.denominator, angles)
        phase = np.unwrap(np.angle(response))
        phase -= 2 * math.pi * (phase[0] > 0.6 * math.pi)
        return abs(response), np.degrees(phase - self.delay * angles)

    @property
    def settling_samples(self) -> int:
        """About how long the step response takes to show all that it has to show."""
        lags = [self.time_constant(pole) / self.sample_time for pole in self.modes]
        if lags and lags[0] < 0:
            span = -3 * lags[0]
        else:
            span = 6 * next((lag for lag in lags if 0 <= lag < math.inf), 0.0)
        span += len(self.numerator) + 1.5 * abs(self.delay)
        return int(min(max(span, 20), MOST_STEP_SAMPLES))

    def step(self, samples: int) -> tuple[Array, Array]:
        """Times and values of the response to a unit step at time zero."""
        from scipy.signal import lfilter

        ticks = np.arange(min(self.delay, 0), samples)
        values = lfilter(self.numerator, self.denominator, 1.0 * (ticks >= self.delay))
        return np.multiply(ticks, self.sample_time), values


def _on_circle(coefficients: Array, angles: Array) -> Complex:
    return np.asarray(np.polyval(coefficients[::-1], np.exp(-1j * angles)), complex)

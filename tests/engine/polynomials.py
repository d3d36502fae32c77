"""Linear plants that tests state as transfer functions."""

import numpy as np

from engine.models.linearization import Linearization


def of_polynomials(numerator, denominator, delay, sample_time):
    """z^-delay * numerator / denominator, in rising powers of 1/z, the latter from one."""
    order = len(denominator) - 1
    dynamics = np.eye(order, k=-1)
    dynamics[:1] = -denominator[1:]
    taps = np.zeros((order, len(numerator)))
    taps[:1] = numerator
    return Linearization(dynamics, taps, -denominator[1:], numerator * 1.0, delay, sample_time)

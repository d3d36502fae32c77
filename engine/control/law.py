"""The control law, one sample at a time. The code exports compute exactly this."""

from bisect import bisect_right
from collections import deque

import numpy as np

from engine.arrays import Array
from engine.control.controller import Controller, Schedule
from engine.dynamics.pair import Pair
from engine.dynamics.stepper import Stepper


class _LookUp:
    """A schedule's row at any output. In plain Python, since numpy is slow at single numbers."""

    def __init__(self, schedule: Schedule) -> None:
        table = schedule.table
        slopes = np.diff(table, axis=0) / np.diff(table[:, :1], axis=0)
        self._outputs: list[float] = table[:, 0].tolist()
        self._lines = np.stack([table, np.vstack([slopes, 0 * table[0]])], axis=2)[:, 1:].tolist()

    def at(self, output: float) -> list[float]:
        """The input that holds it, kp, ti, td and the weight."""
        output = max(output, self._outputs[0])
        row = bisect_right(self._outputs, output) - 1
        beyond = output - self._outputs[row]
        return [value + slope * beyond for value, slope in self._lines[row]]


class FeedForward:
    """Turns the set point into an actuator move, and into the reference for the feedback."""

    def __init__(self, controller: Controller, setpoint: float, actuator: float) -> None:
        self._controller, self._table = controller, _LookUp(controller.schedule)
        self._planned, self._waiting = setpoint, deque([setpoint] * controller.reference_delay)
        self._inverse, self.move = None, self._static(setpoint)
        if controller.inverse:
            start = np.array([actuator, setpoint])
            self._inverse = Stepper(controller.inverse, Pair.of(controller.inverse), start)
            self.move = actuator

    def step(self, setpoint: float) -> float:
        """Update `move`, and return the reference."""
        controller = self._controller
        if self._inverse:
            share = controller.sample_time / (controller.sample_time + controller.reference_lag)
            self._planned += share * (setpoint - self._planned)
            move = self._inverse.step(self._planned)
            self.move = min(max(move, controller.limits[0]), controller.limits[1])
        else:
            self._planned, self.move = setpoint, self._static(setpoint)
        self._waiting.append(self._planned)
        return self._waiting.popleft()

    def _static(self, setpoint: float) -> float:
        if self._controller.tuning.feed_forward != "static":
            return 0.0
        return self._table.at(setpoint)[0]


class Law:
    """A PID that takes over from `actuator` without a bump.

    Gains multiply only the error and what is added to the integral, never the signals' levels or
    the integral so far, so moving along the schedule makes no bump either. At a limit the integral
    is drawn back with the time constant ti (anti-windup).
    """

    def __init__(
        self,
        controller: Controller,
        setpoint: float,
        measurement: float,
        actuator: float,
        fixed: bool = False,
    ) -> None:
        self._controller, self._ahead = controller, FeedForward(controller, setpoint, actuator)
        schedule = controller.fixed if fixed and controller.fixed else controller.schedule
        self._table, self._share = _LookUp(schedule), controller.tuning.set_point_share
        self._reference, self._measurement, self._rate = setpoint, measurement, 0.0
        kp = self._gains(setpoint, measurement)[0]
        self._integral = actuator - kp * (setpoint - measurement) - self._ahead.move

    def _gains(self, reference: float, measurement: float) -> list[float]:
        return self._table.at(measurement + self._share * (reference - measurement))[1:]

    def step(self, setpoint: float, measurement: float) -> float:
        controller, h = self._controller, self._controller.sample_time
        reference = self._ahead.step(setpoint)
        kp, ti, td, weight = self._gains(reference, measurement)
        error, asked = reference - measurement, reference - self._reference
        # A planned path is smooth, and the derivative must not resist following it.
        risen = measurement - self._measurement - (asked if controller.inverse else 0)
        lag = td / controller.tuning.derivative_filter
        self._rate = (lag * self._rate + risen) / (lag + h)
        self._integral += kp * (h / ti * error - (1 - weight) * asked)
        demand = self._integral + kp * (error - td * self._rate) + self._ahead.move
        actuator = min(max(demand, controller.limits[0]), controller.limits[1])
        self._integral += min(h / ti, 1) * (actuator - demand)
        self._reference, self._measurement = reference, measurement
        return actuator


def replay(controller: Controller, inputs: Array, actuator: float) -> Array:
    """The actuator for rows of set point and measurement, taking over from `actuator`."""
    law = Law(controller, inputs[0, 0], inputs[0, 1], actuator)
    return np.array([actuator, *(law.step(*row) for row in inputs[1:].tolist())])

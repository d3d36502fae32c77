"""The exact linearizations of the simulated plants, worked out by hand."""

import math

import numpy as np

from engine.plants.simulators import HeatExchanger
from tests.engine.polynomials import of_polynomials


def exchanger_transfer(flow):
    rate, sensor = HeatExchanger.rate(flow), math.exp(-1 / HeatExchanger.SENSOR_LAG)
    gain = -(HeatExchanger.steady(flow) - HeatExchanger.INLET) / (HeatExchanger.VOLUME * rate)
    denominator = np.poly([math.exp(-rate), sensor])
    delay = HeatExchanger.DEAD_TIME + 1
    return of_polynomials(np.array([gain * denominator.sum()]), denominator, delay, 1.0)


def exchanger_flow(temperature):
    rise = (HeatExchanger.STEAM - HeatExchanger.INLET) / (temperature - HeatExchanger.INLET)
    return HeatExchanger.VOLUME * HeatExchanger.TRANSFER * (rise - 1)


def exchanger_at_rest(temperature):
    flow = exchanger_flow(temperature)
    return HeatExchanger(flow), flow

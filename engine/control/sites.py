"""The operating points that a controller has to cover."""

from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from engine.dynamics.curve import OperatingPoint, StaticCurve
from engine.dynamics.stepper import foresight
from engine.dynamics.transfer import Transfer
from engine.dynamics.verdicts import curve_verdicts
from engine.errors import Problem
from engine.model import Model


@dataclass(frozen=True)
class Site:
    """An operating point as the controller meets it."""

    output: float
    input: float
    plant: Transfer


def find_sites(
    model: Model, curve: StaticCurve, limits: tuple[float, float]
) -> tuple[list[Site], list[str]]:
    """The longest stretch over which the actuator acts in one direction, by rising output."""
    pair, notes = curve.pair, []
    sloped = [point for point in curve.found if not point.transfer.flat]
    if not sloped:
        raise Problem(curve_verdicts(model, curve)[0])
    reached = [point for point in sloped if limits[0] <= point.values[pair.driver] <= limits[1]]
    usable = [point for point in reached if point.supported]
    if len(usable) < 5:
        usable = reached
        notes.append("Little data lies near the static curve, so these gains are extrapolated.")

    def direction(point: OperatingPoint) -> bool:
        return bool(point.transfer.numerator.sum() > 0)

    stretch = max((list(run) for _, run in groupby(usable, direction)), key=len, default=[])
    extra_delay, sites = 1 - foresight(model, pair.driver), {}
    for point in stretch:
        output, held = point.values[[pair.target, pair.driver]].tolist()
        plant = replace(point.transfer, delay=point.transfer.delay + extra_delay)
        sites[output] = Site(output, held, plant)
    if len(sites) < 2:
        raise Problem(
            f"The model has no range of equilibria with {model.channels[pair.driver].name} from "
            f"{limits[0]:g} to {limits[1]:g}. Widen the actuator's limits."
        )
    if len(stretch) < len(usable):
        notes.append(
            f"The plant's gain changes sign. Keep {model.channels[pair.target].name} from "
            f"{min(sites):.4g} to {max(sites):.4g}, the stretch that the table covers."
        )
    return [sites[output] for output in sorted(sites)], notes


def spread_rows(sites: list[Site], count: int, ranges: list[float]) -> list[int]:
    """Indices evenly along the curve, so that its flat end gets as many as its steep one."""
    places = np.array([(site.output, site.input) for site in sites]) / ranges
    walked = np.cumsum(np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1))
    nearest = abs(walked - np.linspace(0, walked[-1], count)[:, None]).argmin(axis=1)
    return sorted(set(nearest.tolist()))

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

# An end stop shows as this share of a stretch's inputs within that share of its output's end.
_MANY_AT_STOP, _AT_STOP = 0.15, 0.02


@dataclass(frozen=True)
class Site:
    """An operating point as the controller meets it."""

    output: float
    input: float
    plant: Transfer


def find_sites(
    model: Model, curve: StaticCurve, limits: tuple[float, float]
) -> tuple[list[Site], list[str]]:
    """The widest span of output over which the actuator acts in one direction, from low to high."""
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

    def span(points: list[OperatingPoint]) -> float:
        return float(np.ptp([point.values[pair.target] for point in points]))

    stretch = max((list(run) for _, run in groupby(usable, direction)), key=span, default=[])
    for _ in range(2 * bool(stretch)):  # at either end
        resting = sum(span([stretch[0], point]) < _AT_STOP * span(stretch) for point in stretch)
        stretch = stretch[resting if resting > _MANY_AT_STOP * len(stretch) + 2 else 0 :][::-1]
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
            f"Keep {model.channels[pair.target].name} from {min(sites):.4g} to {max(sites):.4g}, "
            "the stretch that the table covers. Beyond it the gain fades or changes sign."
        )
    return [sites[output] for output in sorted(sites)], notes


def spread_rows(sites: list[Site], count: int, ranges: list[float]) -> list[int]:
    """Indices evenly along the curve, so that its flat end gets as many as its steep one."""
    places = np.array([(site.output, site.input) for site in sites]) / ranges
    walked = np.cumsum(np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1))
    nearest = abs(walked - np.linspace(0, walked[-1], count)[:, None]).argmin(axis=1)
    return sorted(set(nearest.tolist()))

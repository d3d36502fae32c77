"""From a model to a scheduled controller, and to the fixed one that it has to beat."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np

from engine.control.controller import Controller, Gains, Schedule, SchedulePoint
from engine.control.inverse import with_inverse
from engine.control.loops import Loops, margins
from engine.control.optimum import Goal, best_gains
from engine.control.options import Tuning
from engine.control.trial import TrialOptions
from engine.data.signals import Signals
from engine.dynamics.curve import OperatingPoint, StaticCurve, static_curve
from engine.dynamics.pair import Pair
from engine.dynamics.stepper import foresight
from engine.dynamics.transfer import Transfer
from engine.dynamics.verdicts import curve_verdicts
from engine.errors import Problem
from engine.model import Model
from engine.progress import Progress, Report, part, silent

_SLACK = 1.03  # by which the peak sensitivity may pass its limit between the table's rows


@dataclass(frozen=True)
class Site:
    """An operating point as the controller meets it."""

    output: float
    input: float
    plant: Transfer


def tune(
    model: Model,
    pair: Pair,
    tuning: Tuning,
    signals: Signals | None = None,
    inverse: Model | None = None,
    report: Report = silent,
) -> Controller:
    """`signals` keeps the schedule to where there was data. `inverse` is for feed-forward."""
    if model.inverse:
        raise Problem("A controller is tuned on a forward model, and this one is an inverse model.")
    if tuning.feed_forward == "inverse" and inverse is None:
        raise Problem("Inverse feed-forward needs an inverse model of the same data. Train one.")
    low, high, name = model.scaling.low, model.scaling.high, model.channels[pair.target].name
    limits = tuning.limits(float(low[pair.driver]), float(high[pair.driver]))
    curve = static_curve(model, pair, signals, part(report, 0, 0.25))
    sites, notes = _sites(model, curve, limits)
    trial, ranges = TrialOptions(), high - low
    goal = Goal(
        tuning,
        (sites[-1].output - sites[0].output) * (trial.levels - 1) / trial.levels**2,
        (limits[1] - limits[0]) * trial.load / 100,
        tuning.noise_gain * float(ranges[pair.driver] / ranges[pair.target]),
        min(site.plant.delay for site in sites) if tuning.feed_forward == "static" else 0,
    )
    rows = _spread(sites, tuning.points, ranges[[pair.target, pair.driver]].tolist())
    schedule = _scheduled(sites, rows, goal, name, part(report, 0.25, 0.7))
    if math.isinf(schedule.worst_peak):
        notes.append("Between the rows the loop is unstable somewhere. Add operating points.")
    elif schedule.worst_peak > 1.1 * tuning.peak:
        notes.append(
            f"Between the rows the peak sensitivity reaches {schedule.worst_peak:.2f}. "
            "Add operating points, or use a smoother model."
        )
    as_robust = replace(tuning, peak=min(max(tuning.peak, schedule.worst_peak), 10))
    tick = partial(report, Progress("Tuning the fixed controller", 0.7))
    fixed = _fixed(sites, rows, replace(goal, tuning=as_robust), tick)
    controller = Controller(
        model.channels[pair.driver],
        model.channels[pair.target],
        model.sample_time,
        pair,
        tuning,
        limits,
        schedule,
        fixed,
        goal.reference_delay,
        notes=tuple(notes),
    )
    if inverse and tuning.feed_forward == "inverse":
        return with_inverse(controller, model, inverse, part(report, 0.9, 1))
    return controller


def _sites(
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


def _spread(sites: list[Site], count: int, ranges: list[float]) -> list[int]:
    """Indices evenly along the curve, so that its flat end gets as many as its steep one."""
    places = np.array([(site.output, site.input) for site in sites]) / ranges
    walked = np.cumsum(np.linalg.norm(np.diff(places, axis=0, prepend=places[:1]), axis=1))
    nearest = abs(walked - np.linspace(0, walked[-1], count)[:, None]).argmin(axis=1)
    return sorted(set(nearest.tolist()))


def _scheduled(
    sites: list[Site], rows: list[int], goal: Goal, name: str, report: Report
) -> Schedule:
    gains: list[Gains] = []
    for done, row in enumerate(rows):
        tick = partial(report, Progress("Tuning", done / len(rows)))
        found = best_gains([sites[row].plant], goal, tick)
        if found is None:
            raise Problem(
                f"No {goal.tuning.form.upper()} controller keeps the peak sensitivity within "
                f"{goal.tuning.peak:g} at {name} = {sites[row].output:.4g}. Allow a higher peak, "
                "a shorter response time or more noise gain"
                + (", or try PID." if goal.tuning.form == "pi" else ".")
            )
        gains.append(found)
    # Where interpolated gains are too bold, the rows on either side must suit that plant as well.
    peaks, guarded = _peaks(sites, rows, gains, goal), {row: [sites[row].plant] for row in rows}
    for index in range(len(rows) - 1):
        worst = max(range(rows[index], rows[index + 1]), key=peaks.__getitem__)
        if peaks[worst] > _SLACK * goal.tuning.peak:
            for side in (index, index + 1):
                guarded[rows[side]].append(sites[worst].plant)
                safer = best_gains(guarded[rows[side]], goal, tick)
                gains[side] = safer or gains[side]
    return _schedule(sites, rows, gains, goal, tick)


def _fixed(
    sites: list[Site], rows: list[int], goal: Goal, tick: Callable[[], None]
) -> Schedule | None:
    """Tuned at evenly spaced outputs, and then also wherever it turns out to be too bold."""
    chosen = _spread(sites, 9, [1, math.inf])
    while gains := best_gains([sites[index].plant for index in chosen], goal, tick):
        peaks = _peaks(sites, rows, [gains] * len(rows), goal)
        if max(peaks) <= 1.005 * goal.tuning.peak or np.argmax(peaks) in chosen:
            return _schedule(sites, rows, [gains] * len(rows), goal, tick)
        chosen.append(int(np.argmax(peaks)))
    return None


def _peaks(sites: list[Site], rows: list[int], gains: list[Gains], goal: Goal) -> list[float]:
    """The peak sensitivity at every site, under interpolated gains."""
    outputs = [sites[row].output for row in rows]
    columns = np.array([(each.kp, each.ti, each.td) for each in gains]).T
    return [
        Loops([site.plant], goal.tuning.derivative_filter).peak(
            Gains(*(float(np.interp(site.output, outputs, column)) for column in columns))
        )
        for site in sites
    ]


def _schedule(
    sites: list[Site], rows: list[int], gains: list[Gains], goal: Goal, tick: Callable[[], None]
) -> Schedule:
    points = []
    for row, own in zip(rows, gains, strict=True):
        tick()
        site = sites[row]
        # An inverse model has already made the move that the set-point weight would shape.
        weighted = replace(own, weight=1.0) if goal.tuning.feed_forward == "inverse" else own
        found = margins(site.plant, own, goal.tuning.derivative_filter)
        points.append(SchedulePoint(site.output, site.input, weighted, found))
    return Schedule(tuple(points), max(_peaks(sites, rows, gains, goal)))

"""A controller and its trial in words and tables, for the window, the exports and the report."""

import math

from engine.analysis.description.words import ratio_label
from engine.base.tables import Cell, Table
from engine.control.closed_loop import SETTLED, LoopTest
from engine.control.controller import Controller, Schedule
from engine.data.signals import Channel
from engine.models.model import Model


def describe(controller: Controller) -> list[str]:
    """The control law that is simulated and exported."""
    lines = [_form(controller), _scan_and_limits(controller)]
    if controller.held:
        levels = (f"{c.name} at {level:.4g} {c.unit}".rstrip() for c, level in controller.held)
        lines.append(f"Tuned with the other inputs held: {', '.join(levels)}.")
    if controller.entered:
        lines.append("The gains were entered by hand.")
    if controller.plausible:
        peak = controller.schedule.worst_peak
        worst = f"the peak sensitivity is at most {peak:.2f}"
        lines.append(
            "The margins in the table are the model's. On the other plants that the log leaves "
            f"plausible, {worst if math.isfinite(peak) else 'the loop can be unstable'}."
        )
    return [*lines, *describe_feed_forward(controller)]


def describe_feed_forward(controller: Controller) -> list[str]:
    """With the numbers to enter, in engineering units. Empty without feed-forward."""
    actuator = controller.input
    if controller.motion:
        motion = controller.motion
        return [
            f"Feed-forward: add {motion.velocity:.4g} v {motion.friction:+.4g} sign(v) to "
            f"{actuator.label}, where v is the set point's change in a second. The derivative acts "
            "on the error. Move the set point along ramps, not in steps."
        ]
    if controller.lead_lag:
        own = controller.lead_lag
        return [
            f"Feed-forward: add {own.channel.label} to {actuator.label} with a gain of "
            f"{own.gain:.4g}, a lead of {own.lead:.3g} s, a lag of {own.lag:.3g} s and a delay of "
            f"{own.delay:.3g} s."
        ]
    if controller.tuning.feed_forward == "none":
        return []
    source = "an inverse model" if controller.inverse else "the static curve"
    lines = [
        f"Feed-forward is from {source}; the feedback sees the set point "
        f"{controller.reference_delay * controller.sample_time:g} s later."
    ]
    if controller.inverse:
        lines.append(
            "The inverse model is stable at every row, and without feedback steers the forward "
            f"model to within {controller.inverse_miss:.1%} of the range."
        )
    return lines


def unknown_limits(controller: Controller) -> str:
    """Which of the actuator's limits are not known, in a sentence; empty if both are."""
    ends = zip(("minimum", "maximum"), controller.limits, strict=True)
    unknown = [name for name, limit in ends if math.isinf(limit)]
    if not unknown:
        return ""
    return f"The log does not show the {' or '.join(unknown)} of {controller.input.name}."


def assumed_range(controller: Controller, model: Model) -> str:
    """Which of the actuator's limits are unknown, and what stands in; empty if both are known."""
    unknown = unknown_limits(controller)
    if not unknown:
        return ""
    low, high = controller.exported_limits(model)
    limits = f"{low:g} to {high:g} {controller.input.unit}".rstrip()
    return f"{unknown} Exported code assumes {limits}."


def _form(controller: Controller) -> str:
    gains = [point.gains for point in controller.schedule.points]
    integral = " + integral(r - y) / Ti" if any(math.isfinite(g.ti) for g in gains) else ""
    start = f"Standard (ISA) form: u = Kp (b r - y{integral}"
    if not any(own.td for own in gains):
        return f"{start})."
    derivative = "+ Td d(r - y)/dt" if controller.derivative_on_error else "- Td dy/dt"
    return f"{start} {derivative}), the derivative filtered by Td/{controller.filter_ratio:g}."


def _scan_and_limits(controller: Controller) -> str:
    tuning = controller.tuning
    sentences = [f"Sampled every {controller.sample_time:g} s."]
    if controller.is_scheduled:
        between = " of r and y" if tuning.schedule_on == "midpoint" else ""
        sentences.append(f"Gains are interpolated by the {tuning.schedule_on}{between}.")
    low, high = controller.limits
    unit = f" {controller.input.unit}".rstrip()
    if math.isfinite(high - low):
        sentences.append(f"u is limited to {low:.4g} to {high:.4g}{unit}, with anti-windup.")
    elif math.isfinite(low):
        sentences.append(f"u is at least {low:.4g}{unit}, with anti-windup.")
    elif math.isfinite(high):
        sentences.append(f"u is at most {high:.4g}{unit}, with anti-windup.")
    return " ".join(sentences)


def gain_table(controller: Controller, schedule: Schedule | None = None) -> Table:
    """Of the controller's own rows, unless the fixed one's `schedule` is given."""
    u = controller.input
    y = controller.output
    header: tuple[str, ...] = (y.label, u.label, ratio_label("Kp", u, y), "Ti [s]", "Td [s]", "b")
    header += ("Gain margin", "Phase margin [°]", "Delay margin [s]", "Peak", "Response [s]")
    rows = tuple(
        (p.output, p.input, *bounded(*vars(p.gains).values(), *vars(p.margins).values()))
        for p in (schedule or controller.schedule).points
    )
    return Table("Fixed gains" if schedule else "Gain table", header, rows)


def score_table(controller: Controller, trial: LoopTest) -> Table:
    """Of the steps and loads over the whole range."""
    unit = controller.output.unit
    area = f"{unit}·s" if unit else "s"
    header: tuple[str, ...] = ("Controller", "Overshoot [%]", f"Settling to {SETTLED:.0%} [s]")
    header += (Channel("Load peak", unit).label,)
    header += tuple(f"{what} [{area}]" for what in ("IAE, steps", "IAE, loads", "IAE"))
    rows: list[tuple[Cell, ...]] = []
    for name, run in (
        (tuned_name(trial.is_scheduled), trial.scheduled),
        ("Best fixed", trial.fixed),
    ):
        if run:
            overshoot, settling, *errors = vars(run.scores).values()
            settled = settling if math.isfinite(settling) else "not settled"
            rows.append((name, overshoot, settled, *errors, run.scores.error))
    return Table("Closed loop on the model", header, tuple(rows))


def tuned_name(is_scheduled: bool) -> str:
    """What the proposed controller is called beside the best fixed one."""
    return "Scheduled" if is_scheduled else "Proposed"


def bounded(*figures: float) -> list[Cell]:
    """As cells, in which infinity does not read as a run that diverged."""
    return [figure if math.isfinite(figure) else "∞" for figure in figures]
